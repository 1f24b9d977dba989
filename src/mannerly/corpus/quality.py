"""Light filters for text that nobody would want. No rule counts words, stop words or full stops,
so none favours a language."""

import re
import unicodedata
import zlib
from collections import Counter

from mannerly.corpus.code_spans import prose

MIN_BYTES = 150
"""Of letters and digits in UTF-8, which evens out scripts: some 30 English words or 50 Chinese characters."""
MAX_GARBLED_SHARE = 0.03
MIN_LETTER_SHARE = 0.25
MAX_REPEATED_SHARE = 0.6
MIN_COMPRESSED_SHARE = 0.05

_LAYOUT = re.compile(r"[\s|#*>`-]+")
_GARBLED = re.compile(
    r"[\ufffd\x00-\x08\x0e-\x1f\x80-\x9f]"
    r"|[ÂÃÐÑ][\x80-\xbf]|â€|[à-é][\x80-\xbf]{2}"  # UTF-8 that was read as a Western code page
)


def flaw(text: str) -> str | None:
    """Why the text is not worth keeping, in a few words; None if it is."""
    content = _LAYOUT.sub("", text)
    if len(_writing(content).encode()) < MIN_BYTES:
        return "too short"
    words = prose(text)
    if sum(map(len, _GARBLED.findall(words))) > MAX_GARBLED_SHARE * len(content):
        return "garbled characters"
    if _mostly_symbols(_LAYOUT.sub("", words), len(content)):
        return "mostly digits and symbols"
    if _repeated_length(words) > MAX_REPEATED_SHARE * len(text) or _compresses_away(content):
        return "repetitive"
    return None


def _writing(text: str, categories: str = "LMN") -> str:
    """Only the letters, marks and numbers. Marks count: they are the vowels of Thai and Hindi."""
    others = {ord(char): None for char in set(text) if unicodedata.category(char)[0] not in categories}
    return text.translate(others)


def _mostly_symbols(words: str, whole_length: int) -> bool:
    """Code may look as it likes, so it counts as letters."""
    code_length = whole_length - len(words)
    return len(_writing(words, "LM")) + code_length < MIN_LETTER_SHARE * whole_length


def _repeated_length(text: str) -> int:
    lines = Counter(line.strip() for line in text.splitlines())
    return sum(len(line) * (count - 1) for line, count in lines.items())


def _compresses_away(text: str) -> bool:
    raw = text.encode(errors="replace")
    return len(zlib.compress(raw, 1)) < MIN_COMPRESSED_SHARE * len(raw)
