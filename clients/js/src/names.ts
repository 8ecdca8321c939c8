// When a node takes two names for one. The steps are those of its `folding.rs`.

const GAP = /[\p{White_Space}\u115f\u1160\u2800\u{1d159}]/gu;
const EMOJI = /[\u2190-\u2bff\u{1f000}-\u{1faff}]/u;
const HIDDEN = /[\p{Cc}\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]/u;
const TAG = /[\u{e0020}-\u{e007f}]/u;
const HYPHEN = /[\u2010\u2012\u2013\u2212]/gu;
const APOSTROPHE = /[\u2018\u2019\u02bc]/gu;
const WORD = /[\u0300-\u058fa-z0-9\u0250-\u02af\u13a0-\u13ff\uab70-\uabbf\u2c80-\u2cff\ua4d0-\ua4ff]+/gu;
const LOOK_ALIKES =
  "ɑɡɣɩɪɯʀʄʋʏʝαβγεζηικμνορστυχϝϭϳϸϻавгекмнорстухшьѕіјѡѵүһҽӏԁԍԛԝագզհյոռստց" +
  "ւքօꭰꭱꭲꭵꭹꭺꭻꭼꮃꮇꮋꮍꮐꮒꮓꮟꮢꮤꮥꮩꮪꮮꮯꮲꮶꮷᏻᏼⲃⲅⲍⲏⲓⲕⲙⲛⲟⲣⲥⲧⲩⲭⲽⳏⳑꓐꓑꓒꓓꓔꓖꓗꓙꓚꓜꓝꓟꓠꓡꓢꓣꓦꓧꓪꓫꓬꓮ" +
  "ꓰꓲꓳꓴ";
const LATIN_TWINS =
  "agyiiwrfuyjabyezhikmnopotyxfojpmabrekmhopctyxwbsijwvyheldgqwwqqhjnnusg" +
  "ifodrtiyajewmhyghzbrwsvslcpkdgbbrzhikmnopctyxwplbpddtgkjczfmnlsrvhwxya" +
  "elou";

/** The form in which names that a node takes for one are the same text. */
export function fold(name: string): string {
  const plain = foldCase(foldCase(name.normalize("NFD")).normalize("NFKD")).normalize("NFKD");
  const typed = plain.replace(GAP, " ").replace(HYPHEN, "-").replace(APOSTROPHE, "'");
  const text = visible(typed).normalize("NFD").replace(WORD, latinised);
  return text.replace(/ +/g, " ").trim().replace(/^(\$[^/]*\/) /, "$1");
}

/** JavaScript has no case folding. This round trip does the same, but for the dotless i and the final sigma. */
function foldCase(text: string): string {
  return text.replace(/[^ı]+/gu, (run) => run.toLowerCase().toUpperCase().toLowerCase()).replaceAll("ς", "σ");
}

function visible(text: string): string {
  const chars = Array.from(text);
  const shown: string[] = [];
  for (const [at, char] of chars.entries()) {
    const last = shown.at(-1) ?? "";
    const joins = char === "\u200d" && EMOJI.test(last) && EMOJI.test(chars[at + 1] ?? "");
    const inFlag = TAG.test(char) && (last === "\u{1f3f4}" || TAG.test(last));
    if (!HIDDEN.test(char) || joins || inFlag) shown.push(char);
  }
  return shown.join("");
}

function latinised(word: string): string {
  return /[a-z]/.test(word) ? word.replace(/./gu, (char) => LATIN_TWINS[LOOK_ALIKES.indexOf(char)] ?? char) : word;
}
