"""The likeliest legacy encoding of bytes that nothing describes rightly."""

import codecs
import re

SAMPLE_BYTES = 8192

# Short Latin texts give statistics too little to go on, but a language uses few of a code page's letters.
_ALPHABETS = {
    "windows-1252": "àâæçèéêëîïôœùûü äöüßé áéíñóúü¿¡ªº àáâãçéêíóôõúªº àçèéìíïòóùú åäöæøé áæðéíóöúýþ",
    "windows-1250": "áčďéěíňóřšťúůýž áäčďéíĺľňóôŕšťúýž ąćęłńóśźż áéíóöőúüű čćđšž ăâîşţ",
    "iso-8859-2": "áčďéěíňóřšťúůýž áäčďéíĺľňóôŕšťúýž ąćęłńóśźż čćđšž",
    "windows-1254": "âçğıİîöşûü",
    "windows-1257": "ąčęėįšųūž āčēģīķļņšūž äõöüšž",
}
_PUNCTUATION = "\xa0©®™°·•«»‘’‚“”„–—…€£§×½"
_OTHER_SCRIPTS = {
    "gb18030": "gbk",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "big5hkscs": "big5",
    "euc_jp": "euc-jp",
    "cp1251": "windows-1251",
    "koi8-r": "koi8-r",
    "cp1253": "windows-1253",
    "cp1255": "windows-1255",
    "cp1256": "windows-1256",
    "cp874": "windows-874",
}
# No multi-byte character holds a byte at which this cuts.
_RUN = re.compile(rb'[^<>"\n]+')
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_NO_ACCENTS = b"\x81\x82\x83\x8d\x8f\x90\x9d"  # rare or unused in windows-1252, and common in Shift_JIS
_WORD_OF_ANOTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4,}|(?:[\x80-\xff][@-\xff]){3,}")
_EUC_HIRAGANA = re.compile(rb"\xa4[\xa1-\xf3]")
# Hebrew has no capitals, and five of its letters stand only at the end of a word.
_HEBREW_WORD = re.compile(rb"[\xe0-\xe9\xeb\xec\xee\xf0-\xf2\xf4\xf6-\xfa]*+[\xea\xed\xef\xf3\xf5]?")


def likeliest(body: bytes) -> str:
    """A WHATWG name. windows-1252 wins ties, as it is the browsers' default."""
    sample = _sample(body)
    words = _HIGH_BYTES.findall(sample)
    high = b"".join(words)
    in_words = b"".join(_WORD_OF_ANOTHER_SCRIPT.findall(sample.replace(b"\xa0", b" ")))
    if 2 * len(in_words) <= len(high):
        return max(_ALPHABETS, key=lambda name: _fit(high, name))
    has_hiragana = 8 * len(_EUC_HIRAGANA.findall(sample)) > len(high)
    if has_hiragana and "\ufffd" not in sample.decode("euc_jp", "replace"):
        return "euc-jp"
    if len(words) > 2 and sum(bool(_HEBREW_WORD.fullmatch(word)) for word in words) > 0.9 * len(words):
        return "windows-1255"
    return _by_statistics(sample)


def has_lone_accents(body: bytes) -> bool:
    """Accents come singly, and the letters of other scripts in words."""
    runs = _HIGH_BYTES.findall(body)
    lone = sum(len(run) for run in runs if len(run) <= 2 and run[0] not in _NO_ACCENTS)
    return lone * 2 > sum(map(len, runs))


def _sample(body: bytes) -> bytes:
    """The stretches of text that are not ASCII. Markup would drown the evidence."""
    sample = bytearray()
    for run in _RUN.finditer(body):
        if not run[0].isascii():
            sample += run[0].strip() + b" "
        if len(sample) > SAMPLE_BYTES:
            return bytes(sample[: max(sample.rfind(b" ", 0, SAMPLE_BYTES), 0) or None])
    return bytes(sample)


def _fit(high: bytes, name: str) -> int:
    """How many of these bytes are letters of the one language that suits them best."""
    text = high.decode(name, "replace")
    return max(
        sum(map(text.count, set(alphabet + alphabet.upper() + _PUNCTUATION)))
        for alphabet in _ALPHABETS[name].split()
    )


def _by_statistics(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=list(_OTHER_SCRIPTS), preemptive_behaviour=False).best()
    fitting = {codecs.lookup(codec).name for codec in best.could_be_from_charset} if best else set()
    return next((name for codec, name in _OTHER_SCRIPTS.items() if codec in fitting), "windows-1252")
