"""The one number in a text such as "1.299,00 €". What could be read in two ways is refused, never guessed."""

import re
import unicodedata

from mannerly.regexes import lazy_regex
from mannerly.text import shortened

LONGEST_TEXT = 1000
MOST_DIGITS = 100

_PLAINER = str.maketrans(
    dict.fromkeys("\u2212\u2012\u2013\u2010\u2011\ufe63\uff0d", "-")
    | dict.fromkeys("\u2019\u2018\u02bc\u00b4`\u066c", "'")  # the last is Arabic's group mark
    | dict.fromkeys("\u200b\u200e\u200f\u2060\u061c\u00ad", "")
    | {"\uff0c": ",", "\uff0e": "."}
)
_NUMBER = lazy_regex(
    r"(?:(?<![\w.,])[.,])?\d+(?:[.,'\u066b]\d+| \d{3}(?!\d))*"  # a space groups only threes
)
_SCIENTIFIC = lazy_regex(r"[-+]?[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]{1,2}")
_GROUPED = lazy_regex(r"[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d{2})+_\d{3}")  # in threes, or as in India
_MINUS = lazy_regex(r"(?:^- ?|(?<!\w)-)(?:[A-Za-z]{0,3}\.?[^\w\s-]? ?(?<![\s-] ))?$")
_MULTIPLE = lazy_regex(
    r"(?:[kKMB]|bn|mn)\b| ?[万萬億亿千만억천]"
    r"| ?(?i:thousand|[mb]illion|lakh|crore|mio|mrd|mln|тыс|млн|млрд)s?\b"
)


def parse_number(text: str, decimal: str | None = None) -> int | float:
    """An int unless a fraction is written. `decimal` is the decimal mark, if known. Raises ValueError."""
    plain = " ".join(text[: LONGEST_TEXT + 1].translate(_PLAINER).split())
    shown = repr(shortened(plain, 60))
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"{shown} is too long to be a number; select a smaller element")
    if _SCIENTIFIC.fullmatch(plain) and len(plain) <= MOST_DIGITS:
        return float(plain)
    try:
        numbers = {_read(found, decimal) for found in _NUMBER.finditer(plain)}
    except ValueError as error:
        raise ValueError(f"{shown} {error}") from None
    if not numbers:
        raise ValueError(f"{shown} is not a number")
    if len(numbers) > 1:
        raise ValueError(f"{shown} holds more than one number; select the element that has just one")
    return numbers.pop()


def _read(found: re.Match[str], decimal: str | None) -> int | float:
    if _MULTIPLE.match(found.string, found.end()):
        raise ValueError("is not a number written in full; take it as text")
    if len(found[0]) > MOST_DIGITS:
        raise ValueError(f"has more than {MOST_DIGITS} digits; take it as text")
    digits = found[0] if found[0].isascii() else "".join(str(unicodedata.decimal(c, c)) for c in found[0])
    mark = "\u066b" if "\u066b" in digits else decimal or _decimal_mark(digits)
    whole, _, fraction = digits.partition(mark) if mark else (digits, "", "")
    grouped = re.sub(r"\D", "_", whole)
    if ("_" in grouped and not _GROUPED.fullmatch(grouped)) or not (fraction or "0").isdigit():
        raise ValueError(f'is not a number with decimal = "{decimal}"' if decimal else "is not a number")
    size = float(f"{grouped}.{fraction}") if fraction else int(grouped)
    return -size if _MINUS.search(found.string[: found.start()][-12:]) else size


def _decimal_mark(digits: str) -> str | None:
    marks = re.findall(r"\D", digits)
    if not marks or marks[-1] not in ".," or marks.count(marks[-1]) > 1:
        return None
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        raise ValueError('is ambiguous; set decimal = "." or decimal = "," to name the decimal mark')
    return str(marks[-1])
