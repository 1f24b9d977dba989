"""A field's rule, and the way from its matches to its value: the regex, then the type, then the default."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Literal

from mannerly.parse.dates import parse_date
from mannerly.parse.numbers import parse_number
from mannerly.parse.selectors import Use
from mannerly.regexes import lazy_regex

if TYPE_CHECKING:
    from regex import Pattern

MAX_REGEX_SECONDS = 2.0
"""Of CPU time, for one field on one page."""
MOST_REPEATS = 100_000
"""The library writes out each repeat that must be, and nothing stops it while it compiles."""

_LEAST_COUNT = lazy_regex(r"(\)\s*)?\{\s*([0-9]{1,12})")


@dataclass(frozen=True, slots=True)
class FieldRule:
    """It has one of `css`, `xpath`, `path` and `jsonld`, or a `path` into what `css` or `xpath` finds."""

    name: str
    css: str | None = None
    xpath: str | None = None
    path: str | None = None
    jsonld: str | None = None
    regex: str | None = None
    type: Literal["text", "number", "date"] = "text"
    decimal: str | None = None
    format: str | None = None
    default: object = None
    list: bool = False
    required: bool = False
    origin: Literal["listing", "item", "position", "page"] | None = None
    """Set if the value is from the listing that leads to the page."""

    @property
    def use(self) -> Use:
        if self.path:
            return Use("json")
        # A regex is written for the words, and not for the date in an attribute.
        return Use("text" if self.type == "date" and self.regex else self.type, self.decimal)


class ValueMaker:
    """Makes one field's values on one page, which share the regex's time limit."""

    def __init__(self, rule: FieldRule, language: str | None = None) -> None:
        self._rule, self._language = rule, language
        self._seconds_left = MAX_REGEX_SECONDS

    def value(self, matches: Iterable[object]) -> tuple[object, str | None]:
        """The value, and its problem if it has one. `matches` may raise ValueError to state a problem."""
        rule = self._rule
        found: Iterator[object] = (value for value in matches if value is not None)
        if rule.list or rule.regex:
            found = (inner for value in found for inner in (value if isinstance(value, list) else [value]))
        if rule.regex:
            found = (part for value in found for part in self._parts(rule.regex, value))
        try:
            values = list(islice(found, None if rule.list else 1))
        except ValueError as error:
            return None, str(error)
        problem = None
        for index, value in enumerate(values):
            try:
                values[index] = self._typed(value)
            except ValueError as error:
                values[index], problem = None, problem or str(error)
        if not problem and all(value in (None, "") for value in values):
            if rule.default is not None:
                return rule.default, None
            problem = "is required, but missing" if rule.required else None
        return (values or None) if rule.list else next(iter(values), None), problem

    def _parts(self, regex: str, value: object) -> list[str]:
        """Of each match, the first group that took part, or else the whole."""
        if value is None:
            return []
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        began = time.thread_time()
        try:
            if self._seconds_left <= 0:
                raise TimeoutError
            matches = compiled(regex).finditer(text, timeout=self._seconds_left, concurrent=True)
            parts = (next((g for g in found.groups() if g is not None), found[0]) for found in matches)
            return list(islice(filter(None, parts), None if self._rule.list else 1))
        except (TimeoutError, MemoryError):
            self._seconds_left = 0
            raise ValueError(
                f"the regex was stopped after {MAX_REGEX_SECONDS:g} s; write a simpler one"
            ) from None
        finally:
            self._seconds_left -= time.thread_time() - began

    def _typed(self, value: object) -> object:
        rule = self._rule
        if rule.type == "text" or value is None:
            return value
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError(f"{json.dumps(value)[:60]} is not a {rule.type}")
        if rule.type == "number" and not isinstance(value, str):
            return value
        text = str(value)
        if not text.strip() or (rule.default is not None and not any(map(str.isdigit, text))):
            return None
        if rule.type == "number":
            return parse_number(text, rule.decimal)
        return parse_date(text, rule.format, self._language)


def check_regex(regex: str) -> str:
    """`regex`, or ValueError if it is none."""
    from regex import error

    counts = _LEAST_COUNT.findall(regex)
    of_groups = math.prod(int(count) or 1 for is_group, count in counts if is_group)
    if of_groups * max(sum(int(count) for is_group, count in counts if not is_group), 1) > MOST_REPEATS:
        raise ValueError(f"has counts in braces that come to more than {MOST_REPEATS:,}; use + or {{1,n}}")
    try:
        compiled(regex)
    except (error, RecursionError, OverflowError, ValueError, KeyError) as flaw:
        raise ValueError(rf"is not a regular expression: {flaw}; write one like '(\d+) left'") from None
    return regex


@lru_cache(maxsize=4096)
def compiled(regex: str) -> "Pattern[str]":
    """Unlike `re`, this library can give up on a search."""
    from regex import compile as compile_regex

    return compile_regex(regex)
