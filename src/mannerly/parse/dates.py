"""The one date in a text such as "3. März 2025", in ISO 8601. What has two readings is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfoNotFoundError

from mannerly.regexes import lazy_regex
from mannerly.text import shortened

if TYPE_CHECKING:
    from dateparser.date import DateData, DateDataParser

LONGEST_TEXT = 200
LANGUAGES = "en de fr es it pt nl ru pl tr sv da nb fi cs hu ro el uk zh ja ko ar he hi id vi"
"""Month names are read in these, after the page's own language."""
UNIX = "unix"

_ISO = lazy_regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9].*)?")
_YEAR = lazy_regex(r"(?<![\d:+])(?<!\d:\d\d-)(?<!\d:\d\d -)\d{4}(?!\d)")  # and no zone's offset
_CLOCK = lazy_regex(
    r"\d\d?[:h]\d\d(?::\d\d(?:\.\d+)?)?(?: ?[-+]\d\d:?\d\d)?|\b\d\d? ?[ap]\.?m\b"
    r"|\b(?:GMT|UTC) ?[-+]\d\d?(?::?\d\d)?",
    re.IGNORECASE,
)
# Other names have two meanings, as IST and CST do, or change with the season, as ET does.
_CERTAIN_ZONE = lazy_regex(r"UTC?\b.*|GMT.*|Z|[EPM][SD]T|CDT|[CEW]ES?T|[JKH]ST|MSK|AE[SD]T|NZ[SD]T|HKT|SGT")
_HOUR = lazy_regex("%[HIXc]")
_NO_DATE = "is not a date with a day, a month and a year"
_EARLIEST_MILLISECONDS = 10**11  # in 1973; as seconds, it would be past the year 5000


@lru_cache(maxsize=4096)
def parse_date(text: str, form: str | None = None, language: str | None = None) -> str:
    """With its time if it has one. `form` is for strptime, or is `UNIX`. Raises ValueError."""
    plain = " ".join(text[: LONGEST_TEXT + 1].split())
    try:
        if len(text) > LONGEST_TEXT:
            raise ValueError("is too long to be a date; select a smaller element")
        if form != UNIX and _ISO.fullmatch(plain) and not (form and re.match("%Y.%d", form)):
            with suppress(ValueError):
                return (datetime if len(plain) > 10 else date).fromisoformat(plain).isoformat()
        return _by_format(plain, form, language) if form else _by_itself(plain, language)
    except ValueError as error:
        raise ValueError(f"{shortened(plain, 60)!r} {error}") from None


def check_format(form: str) -> str:
    """`form`, or ValueError if no date can be read by it."""
    if form == UNIX:
        return form
    example = 'like "%d/%m/%Y", or "unix"'
    if not re.search("%[Yy]", form):
        raise ValueError(f"must have a year and use the codes of strptime, {example}")
    if "%M" in form and not re.search("%[mbBHI]", form):
        raise ValueError("has %M, which is the minute; the month is %m")
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(form), form)
    except (ValueError, re.error):
        raise ValueError(
            f"has a code that strptime does not know, or one twice; write one {example}"
        ) from None
    return form


def _by_itself(text: str, language: str | None) -> str:
    years = _YEAR.findall(text)
    if len(years) > 1:
        raise ValueError("holds more than one date; select the element that has just one, or add a regex")
    if not years and len(re.findall(r"\d+", text)) > 1:
        raise ValueError('has no year in full; set a format, like "%d/%m/%y"')
    if not years:
        raise ValueError(_NO_DATE)
    if (language or "")[:2].lower() in ("th", "fa") and not 1600 < int(years[0]) < 2400:
        raise ValueError("has a year of the Thai or Persian calendar; take it as text")
    first = _read(text, language, "DMY")
    is_swapped = re.search(r"\d{4}[-/.](?:1[3-9]|[23]\d)[-/.]", text)  # after a year, the month comes first
    if is_swapped or not (first.date_obj and _uses_every_number(text, first)):
        raise ValueError(_NO_DATE)
    has_month_in_digits = len(re.findall(r"\d+", _CLOCK.sub(" ", text))) > 2
    if has_month_in_digits and _read(text, language, "MDY").date_obj not in (None, first.date_obj):
        mark = next(iter(re.findall(r"\d([./-])\d", text)), "/")
        raise ValueError(f'is ambiguous; set format = "%d{mark}%m{mark}%Y" or format = "%m{mark}%d{mark}%Y"')
    moment: datetime = first.date_obj
    if not _CERTAIN_ZONE.fullmatch((moment.tzname() or "").upper()):
        moment = moment.replace(tzinfo=None)
    return (moment if first.period == "time" else moment.date()).isoformat()


def _uses_every_number(text: str, read: "DateData") -> bool:
    """The library takes the 5 of "3-5 March 2025" for a year or an hour, or passes over it."""
    moment = read.date_obj
    assert moment is not None
    numbers = [int(number) for number in re.findall(r"\d+", _CLOCK.sub(" ", text))]
    in_words = [moment.hour, moment.minute] if re.search("[時时点시]", text) else []
    return moment.year in numbers and {*numbers} <= {moment.year, moment.month, moment.day, *in_words}


def _by_format(text: str, form: str, language: str | None) -> str:
    if form == UNIX:
        try:
            seconds = float(text) / (1000 if abs(float(text)) >= _EARLIEST_MILLISECONDS else 1)
            return datetime.fromtimestamp(seconds, UTC).isoformat()
        except (ValueError, OverflowError, OSError):
            raise ValueError("is not a Unix time") from None
    try:
        moment: datetime | None = datetime.strptime(text, form)
    except ValueError:  # its month may be named in another language
        moment = _read(text, language, None, form).date_obj if re.search("%[bBaA]", form) else None
    if moment is None:
        raise ValueError(f'is not a date with format = "{form}"')
    if _HOUR.search(form):
        return moment.isoformat()
    return moment.isoformat()[: 10 if re.search("%[dj]", form) else 7 if re.search("%[mbB]", form) else 4]


def _read(text: str, language: str | None, order: str | None, form: str | None = None) -> "DateData":
    """Only in "local" time does the library keep a text's own zone. For any other text, that reads $TZ."""
    try:
        read = _parser(language, order, "UTC").get_date_data(text, [form] if form else None)
        if read.date_obj and read.date_obj.tzinfo:
            return _parser(language, order, "local").get_date_data(text, [form] if form else None)
    except (ValueError, OverflowError):
        raise ValueError("is not a date") from None
    except ZoneInfoNotFoundError:
        raise ValueError("cannot be read with this value of $TZ; set one like Europe/Paris") from None
    return read


@lru_cache(maxsize=64)
def _parser(language: str | None, order: str | None, zone: str) -> "DateDataParser":
    """Nothing is filled in from today, so a stored page always gives the same value."""
    from dateparser.data.languages_info import language_order
    from dateparser.date import DateDataParser

    own = (language or "").lower().replace("_", "-").partition("-")[0]
    languages = list(dict.fromkeys(code for code in (own, *LANGUAGES.split()) if code in language_order))
    by_order = {
        "PARSERS": ["absolute-time"],
        "DATE_ORDER": order,
        "STRICT_PARSING": True,
        "RETURN_TIME_AS_PERIOD": True,
        "IGNORE_SURROUNDING_TEXT": True,
    }
    settings = by_order if order else {"PARSERS": ["custom-formats"]}
    return DateDataParser(languages, use_given_order=True, settings=settings | {"TIMEZONE": zone})
