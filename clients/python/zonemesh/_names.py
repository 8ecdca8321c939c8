"""When a node takes two names for one. The steps are those of its `folding.rs`."""

import re
from unicodedata import normalize

GAP = re.compile(r"[\t-\r\x85\u115f\u1160\u1680\u2028\u2029\u2800\U0001d159]")
EMOJI = re.compile(r"[\u2190-\u2bff\U0001f000-\U0001faff]")
# Controls, and what Unicode calls default-ignorable.
HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\ufe00-\ufe0f\ufeff\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff]"
)
TAG = re.compile(r"[\U000e0020-\U000e007f]")
HYPHEN = re.compile(r"[\u2010\u2012\u2013\u2212]")
APOSTROPHE = re.compile(r"[\u2018\u2019\u02bc]")
WORD = re.compile(r"[a-z0-9\u0250-\u02af\u0300-\u058f\u13a0-\u13ff\u2c80-\u2cff\ua4d0-\ua4ff]+")
LATIN_TWINS = str.maketrans(
    "ɑɡɣɩɪɯʀʄʋʏʝαβγεζηικμνορστυχϝϭϳϸϻавгекмнорстухшьѕіјѡѵүһҽӏԁԍԛԝագզհյոռստց"
    "ւքօᎠᎡᎢᎥᎩᎪᎫᎬᎳᎷᎻᎽᏀᏂᏃᏏᏒᏔᏕᏙᏚᏞᏟᏢᏦᏧᏳᏴⲃⲅⲍⲏⲓⲕⲙⲛⲟⲣⲥⲧⲩⲭⲽⳏⳑꓐꓑꓒꓓꓔꓖꓗꓙꓚꓜꓝꓟꓠꓡꓢꓣꓦꓧꓪꓫꓬꓮ"
    "ꓰꓲꓳꓴ",
    "agyiiwrfuyjabyezhikmnopotyxfojpmabrekmhopctyxwbsijwvyheldgqwwqqhjnnusg"
    "ifodrtiyajewmhyghzbrwsvslcpkdgbbrzhikmnopctyxwplbpddtgkjczfmnlsrvhwxya"
    "elou",
)


def fold(name: str) -> str:
    """The form in which names that a node takes for one are the same text."""
    text = normalize("NFD", name).casefold()
    text = normalize("NFKD", normalize("NFKD", text).casefold())
    text = APOSTROPHE.sub("'", HYPHEN.sub("-", text))
    text = WORD.sub(_latinised, normalize("NFD", _visible(GAP.sub(" ", text))))
    return re.sub(r"^(\$[^/]*/) ", r"\1", re.sub(" +", " ", text).strip(" "))


def _visible(text: str) -> str:
    shown = ""
    for at, char in enumerate(text):
        last = shown[-1:]
        if (
            not HIDDEN.match(char)
            or (char == "\u200d" and EMOJI.match(last) and EMOJI.match(text, at + 1))
            or (TAG.match(char) and (last == "\U0001f3f4" or TAG.match(last)))
        ):
            shown += char
    return shown


def _latinised(word: re.Match[str]) -> str:
    return word[0].translate(LATIN_TWINS) if re.search("[a-z]", word[0]) else word[0]
