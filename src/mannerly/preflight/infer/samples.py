"""The items at hand, on which a proposed field is tried just as a crawl would read it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborNode

from mannerly.parse.field_rule import FieldRule
from mannerly.parse.field_text import CURRENCY
from mannerly.parse.fields import Content, Reading
from mannerly.parse.html import Page
from mannerly.parse.selectors import HtmlTree

MOST_ITEMS = 200
"""Of one page."""

Field = dict[str, Any]
"""A field's table, as in a job."""

_AMOUNT = re.compile(r"[-+−]? ?(?:0|[1-9]\d*+|[1-9]\d{0,2}(?:[,.' ]\d{2,3})++)(?:[.,]\d++)? ?%?")
_LONGEST_AMOUNT = 15  # digits; a longer one is a code
_OF_CODES = re.compile(
    r"(?:^|_)(?:id|zip|post(?:al|code)|plz|phone|tel|fax|code|sku|isbn|upc|ean|ref|version)(?:_|$)"
)
_DECIMAL = re.compile(r"\d([.,])\d{1,2}(?![\d.,])|\d[.,]\d{3}([.,])\d{1,2}\b|\b0([.,])\d|\d([.,])\d{4}")
_TYPOGRAPHY = str.maketrans("‘’“”„–—−", '\'\'"""---', "\u00ad\u200b")
_POINT_LANGUAGES = re.compile(r"en|ja|zh|ko|th|he|hi|.*-(?:ch|mx)")


@dataclass(frozen=True, slots=True)
class Samples:
    parts: Sequence[tuple[Content, Sequence[object]]]
    """Each document with its items."""

    @classmethod
    def of_pages(cls, pages: Iterable[Page]) -> "Samples":
        return cls([(page, [HtmlTree(page).root]) for page in pages])

    @property
    def nodes(self) -> list[LexborNode]:
        return [
            item for _, items in self.parts for item in items[:MOST_ITEMS] if isinstance(item, LexborNode)
        ]

    @property
    def language(self) -> str:
        pages = (document for document, _ in self.parts if isinstance(document, Page))
        return next((HtmlTree(page).language or "" for page in pages), "").lower()

    def read(self, field: Field) -> list[tuple[object, str | None]]:
        """The value and the problem for each item."""
        rule = FieldRule("", **field)
        readings = (Reading(document, items[:MOST_ITEMS]) for document, items in self.parts)
        return [reading.value(rule, number) for reading in readings for number in range(len(reading.items))]

    def values(self, field: Field) -> list[object]:
        return [value for value, _ in self.read(field)]

    def share(self, field: Field) -> float:
        """Of the items that it fills, or 0 if it has a problem with any."""
        read = self.read(field)
        if not read or any(problem for _, problem in read):
            return 0.0
        return sum(value not in (None, "") for value, _ in read) / len(read)

    def varies(self, field: Field) -> bool:
        values = self.values(field)
        return len(values) == 1 or len({str(value) for value in values}) > 1

    def texts(self, field: Field) -> list[str]:
        return [str(value) for value in self.values(field) if value not in (None, "")]

    def typed(self, field: Field, name: str) -> Field:
        """As a number or a date, if every value plainly is one."""
        texts = self.texts(field)
        if texts and all(map(is_amount, texts)) and not _OF_CODES.search(name):
            return self.as_number(field) or field
        if texts and all(map(may_be_date, texts)):
            return self.as_date(field) or field
        return field

    def as_number(self, field: Field) -> Field | None:
        """The decimal mark is the one that some value shows, or else, where one is needed, the language's."""
        number = field | {"type": "number"}
        texts = self.texts(field)
        marks = {"".join(found) for text in texts for found in _DECIMAL.findall(text)}
        if len(marks) == 1 and "jsonld" not in field:
            number["decimal"] = marks.pop()
        elif "jsonld" in field:
            number |= {} if "," in marks else {"decimal": "."}  # as schema.org prescribes
        elif not self.share(number) and (mark := self._usual_decimal(texts)):
            number["decimal"] = mark
        return number if self.share(number) else None

    def as_date(self, field: Field) -> Field | None:
        """With a format only if the values leave no doubt of it."""
        date = field | {"type": "date"}
        forms = (
            {"format": mark.join(order)}
            for mark in "/.-"
            for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))
        )
        fitting = [date | form for form in forms if self.share(date | form)]
        return fitting[0] if len(fitting) == 1 else date if self.share(date) else None

    def _usual_decimal(self, texts: list[str]) -> str | None:
        language = self.language
        if _POINT_LANGUAGES.fullmatch(language) or _POINT_LANGUAGES.fullmatch(language[:2]):
            return None if any(re.search(r"\d\.\d{3} ?€", text) for text in texts) else "."
        if language:
            return None if any(re.search(r"\d,\d{3}", text) for text in texts) else ","
        return "." if all(re.search(r"[$£¥₹] ?[\d,]+$", text) for text in texts) else None


def is_amount(text: str) -> bool:
    """A number and no more than a currency or a percent sign. One with a leading zero is a code."""
    bare = re.sub(r"^[A-Z]{1,2}(?=\$)", "", text)
    bare = CURRENCY.sub("", bare).strip()
    return bool(_AMOUNT.fullmatch(bare)) and sum(map(str.isdigit, bare)) <= _LONGEST_AMOUNT


def is_price(text: str) -> bool:
    return len(text) < 40 and bool(CURRENCY.search(text)) and is_amount(re.sub(r"^[^\W\d]+:? |\*$", "", text))


def may_be_date(text: str) -> bool:
    """Quick, and strict enough that a title with a date in it stays a title."""
    words = re.findall(r"[^\W\d]{3,}", text)
    return len(text) < 45 and len(words) <= 3 and bool(re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", text))


def plain(text: object) -> str:
    """As two spellings of one value agree: without case, typography or extra spaces."""
    folded = unicodedata.normalize("NFKC", str(text)).casefold().translate(_TYPOGRAPHY)
    return " ".join(folded.split())
