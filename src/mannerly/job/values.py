"""The kinds of value in a job: how each is read, written back, and described to an editor."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, TypeVar

import ada_url
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from mannerly import units
from mannerly.parse import urls
from mannerly.parse.jsons import check_path

LONGEST_TEXT = 8192
LONGEST_NAME = 200
LARGEST_COUNT = 2**31 - 1

T = TypeVar("T")


class _OrJustOne:
    """Tells an editor that a list of one may be written without its brackets."""

    def __get_pydantic_json_schema__(
        self, core: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        many = handler(core)
        return {"anyOf": [many["items"], many]}


def _listed(value: object) -> object:
    return (value,) if isinstance(value, str | dict | Path) or hasattr(value, "model_dump") else value


def _one_line(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty; give it a value or leave it out")
    if re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise ValueError("holds a line break or a control character; for a backslash, use 'single quotes'")
    return text.strip()


def _name(text: str) -> str:
    """Composed, as it is typed: macOS may save an accent as a character of its own."""
    return unicodedata.normalize("NFC", _one_line(text))


def _spelled(parse: Callable[[str], T]) -> PlainValidator:
    """Reads a unit from its text. A number or a parsed unit is checked the same way, by its own text."""
    return PlainValidator(lambda value: parse(f"{value:f}" if isinstance(value, float) else str(value)))


def _duration(text: str) -> float:
    if (seconds := units.parse_duration(text)) < 0.001:
        raise ValueError('must be above zero, like "30s"')
    return seconds


def _quota(text: str) -> units.Rate:
    quota = units.parse_rate(text)
    if quota != units.UNLIMITED and not quota.count.is_integer():
        raise ValueError(f'{text!r} is not a whole number of requests; write one like "10000/day"')
    return quota


def _hosts(pattern: str) -> str:
    try:
        if re.search(r"[/\\?#@,\s]", pattern):
            raise ValueError
        bracketed = f"[{pattern}]" if pattern.count(":") > 1 and "[" not in pattern else pattern
        return urls.host(ada_url.URL(f"http://{bracketed}/").href)
    except ValueError:
        raise ValueError(
            'must be a host without scheme or path, like "shop.example" or "*.shop.example"'
        ) from None


def _network(text: str) -> str:
    try:
        return str(ip_network(text))
    except ValueError:
        raise ValueError('must be an IP address or a range, like "192.0.2.7" or "192.0.2.0/28"') from None


def _media_type(pattern: str) -> str:
    if not re.fullmatch(r"\*|[\w.+*-]+/[\w.+*-]+", pattern):
        raise ValueError(f'{pattern!r} is not a media type; write one like "application/pdf" or "image/*"')
    return pattern.lower()


def _url_glob(pattern: str) -> str:
    if not re.match(r"[/*]|https?://", pattern):
        raise ValueError(
            f'{pattern!r} can match no URL; a pattern starts with /, * or https://, like "/product/*"'
        )
    return pattern


def _url_glob_or_its_opposite(pattern: str) -> str:
    _url_glob(pattern.removeprefix("!"))
    return pattern


def check_css(selector: str) -> str:
    from mannerly.parse.html import check_selector

    check_selector(selector)
    return selector


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, Path) else value


def _date(value: object) -> object:
    try:
        return value if type(value) is date else date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("must be a date, like 2026-05-01") from None


def absolute(path: str, info: ValidationInfo) -> str:
    """A path counted from the job file's folder, so that the stored job works from any other."""
    if info.context and info.context.get("stored"):
        return path
    folder = info.context.get("folder", "") if info.context else ""
    try:
        return str(Path(folder, Path(path).expanduser()).absolute())
    except RuntimeError:
        raise ValueError(f"{path!r} starts with an unknown home folder; write the whole path") from None


def _written_like(*examples: str, or_number: bool = False) -> WithJsonSchema:
    return WithJsonSchema({"type": ["string", "number"] if or_number else "string", "examples": [*examples]})


_AS_WRITTEN = PlainSerializer(str, when_used="json")

Many = Annotated[tuple[T, ...], BeforeValidator(_listed), _OrJustOne()]
Text = Annotated[
    str, Field(strict=True, max_length=LONGEST_TEXT), BeforeValidator(_as_text), AfterValidator(_one_line)
]
Prose = Annotated[
    str, Field(max_length=LONGEST_TEXT), AfterValidator(lambda text: _one_line(" ".join(text.split())))
]
Name = Annotated[str, Field(strict=True, max_length=LONGEST_NAME), AfterValidator(_name)]
Switch = Annotated[bool, Field(strict=True)]
Count = Annotated[int, Field(strict=True, ge=1, le=LARGEST_COUNT)]
Depth = Annotated[int, Field(strict=True, ge=0, le=LARGEST_COUNT)]
Day = Annotated[date, BeforeValidator(_date)]
Duration = Annotated[float, _spelled(_duration), _written_like("30s", "6h", or_number=True)]
Size = Annotated[int, _spelled(units.parse_size), _written_like("500KB", "10MB", or_number=True)]
Pace = Annotated[units.Rate, _spelled(units.parse_rate), _AS_WRITTEN, _written_like("5/s", "unlimited")]
Quota = Annotated[units.Rate, _spelled(_quota), _AS_WRITTEN, _written_like("10000/day")]
Window = Annotated[units.Hours, _spelled(units.parse_hours), _AS_WRITTEN, _written_like("01:00-06:00 UTC")]
Url = Annotated[Text, AfterValidator(urls.from_user)]
File = Annotated[Text, AfterValidator(absolute)]
HostGlob = Annotated[Text, AfterValidator(_hosts)]
Network = Annotated[Text, AfterValidator(_network)]
UrlGlob = Annotated[Text, AfterValidator(_url_glob)]
SignedUrlGlob = Annotated[Text, AfterValidator(_url_glob_or_its_opposite)]
MediaType = Annotated[Text, AfterValidator(_media_type)]
Css = Annotated[Prose, AfterValidator(check_css)]
JsonPath = Annotated[Text, AfterValidator(check_path)]
