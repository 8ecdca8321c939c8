//! When two names are the same: Unicode's NFKC_Casefold, with spaces as in a PRECIS nickname
//! (RFC 8266), and the look-alike letters of UTS 39 where a word mixes them with Latin ones.
//!
//! PRECIS itself refuses joined emoji, and a whole UTS 39 skeleton takes "corn" for "com".
//!
//! Stores are keyed by the folded form, so a change to it needs a migration. The Python and
//! JavaScript clients have the same steps, and a test holds them to these.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

/// Two Hangul fillers, the empty Braille cell and the null notehead, which are drawn as gaps.
const GAPS: [char; 4] = ['\u{115f}', '\u{1160}', '\u{2800}', '\u{1d159}'];
/// Marks of annotations, which do not show although Unicode does not call them ignorable.
const ANCHORS: RangeInclusive<char> = '\u{fff9}'..='\u{fffb}';
/// What phones and word processors make of `-` and `'`.
const HYPHENS: [char; 4] = ['\u{2010}', '\u{2012}', '\u{2013}', '\u{2212}'];
const APOSTROPHES: [char; 3] = ['\u{2018}', '\u{2019}', '\u{2bc}'];
const JOINER: char = '\u{200d}';
/// With tags after it, this is the flag of a region, such as Wales.
const BLACK_FLAG: char = '\u{1f3f4}';
const TAGS: RangeInclusive<char> = '\u{e0020}'..='\u{e007f}';
const ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';

/// Unicode's canonical caseless form.
pub(super) fn caseless(text: &str) -> String {
    text.nfd().default_case_fold().nfd().collect()
}

/// The form in which names that look the same are the same text. It is empty for a blank name.
pub(super) fn fold(text: &str) -> Cow<'_, str> {
    let is_plain = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_graphic());
    if text.split(' ').all(is_plain) && !text.contains("/ ") {
        let has_capital = text.bytes().any(|byte| byte.is_ascii_uppercase());
        return if has_capital { text.to_ascii_lowercase().into() } else { text.into() };
    }
    let text: Vec<char> = caseless(text).nfkd().default_case_fold().nfkd().collect();
    let text: Vec<char> = visible(&text).nfd().collect();
    let words = text.chunk_by(|a, b| is_in_word(*a) && is_in_word(*b));
    let text: String = words.flat_map(latinised).collect();
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    // A node's channel, such as `$moves/Forest`, ends in a name, which is trimmed like any other.
    match text.split_once('/') {
        Some((kind, name)) if kind.starts_with('$') => {
            format!("{kind}/{}", name.trim_start()).into()
        }
        _ => text.into(),
    }
}

/// Makes every gap, hyphen and apostrophe a plain one, and drops what neither shows nor changes an emoji.
fn visible(text: &[char]) -> String {
    let is_emoji = |c: &char| matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}');
    let mut shown = String::new();
    for (at, &c) in text.iter().enumerate() {
        let last = shown.chars().next_back();
        let joins =
            || last.as_ref().is_some_and(is_emoji) && text.get(at + 1).is_some_and(is_emoji);
        let in_flag = || last.is_some_and(|last| last == BLACK_FLAG || TAGS.contains(&last));
        // A skeleton leaves out just the characters that Unicode calls default-ignorable.
        let is_ignorable = || skeleton(c.encode_utf8(&mut [0; 4])).next().is_none();
        let shows = || !(c.is_control() || ANCHORS.contains(&c) || is_ignorable());
        if c.is_whitespace() || GAPS.contains(&c) {
            shown.push(' ');
        } else if HYPHENS.contains(&c) {
            shown.push('-');
        } else if APOSTROPHES.contains(&c) {
            shown.push('\'');
        } else if shows() || (c == JOINER && joins()) || (TAGS.contains(&c) && in_flag()) {
            shown.push(c);
        }
    }
    shown
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || ACCENTS.contains(&c) || is_latin_like(c)
}

/// Phonetic letters, Greek, Cyrillic, Armenian, Cherokee, Coptic and Lisu.
fn is_latin_like(c: char) -> bool {
    matches!(c, '\u{250}'..='\u{2af}' | '\u{370}'..='\u{58f}' | '\u{13a0}'..='\u{13ff}')
        || matches!(c, '\u{2c80}'..='\u{2cff}' | '\u{a4d0}'..='\u{a4ff}')
}

/// A word with no Latin letter stays as it is, so no two Russian or Greek words become one.
fn latinised(word: &[char]) -> impl Iterator<Item = char> {
    let has_latin = word.iter().any(char::is_ascii_alphabetic);
    let twin = move |c: char| (has_latin && is_latin_like(c)).then(|| latin_twin(c))?;
    word.iter().map(move |&c| twin(c).unwrap_or(c))
}

/// The Latin letter that a letter's capital looks like, or else the letter itself. Capitals are the
/// closer likeness, as in `Ν` and `ν`, except that UTS 39 takes every `I` for an `l`.
fn latin_twin(small: char) -> Option<char> {
    let twin = |letter: String| match Vec::from_iter(skeleton(&letter))[..] {
        [twin] if twin.is_ascii_alphabetic() => Some(twin.to_ascii_lowercase()),
        _ => None,
    };
    let of_capital = twin(small.to_uppercase().collect());
    of_capital.filter(|twin| *twin != 'l').or_else(|| twin(small.into())).or(of_capital)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_the_same_are_one() {
        for twin in [
            "Red Ann ",
            " RED  ANN",
            "Red\u{a0}Ann",
            "Red\u{3000}Ann",
            "Red\u{3164}Ann",
            "Red \u{2800}Ann",
            "Red\r\nAnn\n",
            "Red\tAnn\0",
            "Red \u{200b} Ann",
            "\u{feff}Re\u{ad}d A\u{200d}nn\u{fe0f}\u{e0041}",
            "Ｒｅｄ 𝐀𝐧𝐧",
            "R\u{435}d \u{391}\u{39d}n",
            "\u{13a1}ed \u{a4ee}nn\u{fff9}\u{1d159}",
        ] {
            assert_eq!(fold(twin), "red ann", "{twin:?}");
        }
        assert_eq!(fold("\u{412}ob"), "bob");
        assert_eq!(fold("\u{3a5}ann\u{2011}Gre\u{261} O\u{2019}Ne\u{406}l"), "yann-greg o'neil");
        assert_eq!(fold("Zo\u{451}"), fold("Zoë"));
        assert_eq!(fold("❤\u{fe0f}\u{200d}🔥"), fold("❤\u{200d}🔥"));
        assert_eq!(fold("ｶﾞ"), fold("ガ"));
        assert_eq!(fold(" \n\u{200b}\u{3164}\u{2800}"), "");
    }

    #[test]
    fn names_that_plainly_differ_stay_apart() {
        let names = "Red Ann,RedAnn,Red-Ann,corn,com,Room 1,Room l,Room I,B0b,Bob,Zoe,Zoë,kır,kir,\
            вор,bop,нос,hoc,σε,οε,Room α,Room a,森,林,か,が,カ,محمد,محمود,कि,की,👩\u{200d}🚀,👩🚀,👍,👍🏽,🇩🇪,🇩🇰,🏴,\
            🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f},\
            🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
        let mut seen = std::collections::BTreeMap::from([(fold(""), "")]);
        for name in names.split(',') {
            assert_eq!(seen.insert(fold(name), name), None, "{name:?}");
        }
    }

    /// A migration folds the stored keys, which are caseless or folded already.
    #[test]
    fn a_folded_name_is_the_same_name_and_ends_the_channels_about_it() {
        let likely =
            Vec::from_iter(" /$aZ1\n\u{200d}\u{301}\u{345}\u{fe0f}\u{e0067}🏴👩вΣ¨".chars());
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let pick = |_| match rng.u8(..4) {
                0 => rng.char('\0'..'\u{3400}'),
                _ => likely[rng.usize(..likely.len())],
            };
            let name: String = (0..6).map(pick).collect();
            let folded = fold(&name);
            assert_eq!([fold(&folded), fold(&caseless(&name))], [&*folded; 2], "{name:?}");
            if !folded.starts_with('$') {
                assert_eq!(fold(&format!("$map/{name}")), format!("$map/{folded}"), "{name:?}");
            }
        }
    }
}
