"""Which pages give rows, and the fields of a row."""

import math
import re
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from mannerly.errors import JobError
from mannerly.job.mistakes import Mistake
from mannerly.job.table import Table
from mannerly.job.values import (
    LONGEST_TEXT,
    JsonPath,
    Many,
    Name,
    Prose,
    SignedUrlGlob,
    Switch,
    Text,
    check_css,
)
from mannerly.parse.dates import check_format
from mannerly.parse.jsons import check_path

if TYPE_CHECKING:
    from mannerly.parse.fields import Extractor

MOST_FIELDS = 1000

_FLAG_OPTIONS: dict[str, dict[str, object]] = {
    "number": {"type": "number"},
    "decimal-point": {"type": "number", "decimal": "."},
    "decimal-comma": {"type": "number", "decimal": ","},
    "date": {"type": "date"},
    "list": {"list": True},
    "required": {"required": True},
    "jsonld": {},
    "xpath": {},
    "from-listing": {"from": "listing"},
    "from-item": {"from": "item"},
}
_XPATH = re.compile(r"\s*(?:\.{0,2}/|[(@])")


def _check_field_css(selector: str) -> str:
    from mannerly.parse.selectors import split_selector

    if css := split_selector(selector).css:
        check_css(css)
    return selector


def _check_xpath(xpath: str) -> str:
    from mannerly.parse.xpath import check_xpath

    return check_xpath(xpath.strip())


def _check_regex(regex: str) -> str:
    from mannerly.parse.field_rule import check_regex

    if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", regex):
        raise ValueError("holds a control character; for a backslash, use 'single quotes'")
    return check_regex(regex)


def _check_default(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    is_text = isinstance(value, str) and len(value) <= LONGEST_TEXT
    if not (is_text or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))):
        raise ValueError("must be a short text, a number, a date, true or false")
    return value


def _check_each(selector: str) -> str:
    return check_path(selector) if selector.startswith("$") else check_css(selector)


_Verbatim = Annotated[str, Field(strict=True, min_length=1, max_length=LONGEST_TEXT)]


class FieldTable(Table):
    """One column of the rows. It has one of css, xpath, path and jsonld."""

    css: Annotated[Prose, AfterValidator(_check_field_css)] | None = Field(
        default=None, description="A CSS selector, which may end in ::attr(name), ::text or ::html."
    )
    xpath: Annotated[_Verbatim, AfterValidator(_check_xpath)] | None = Field(
        default=None, description="An XPath 1.0 expression. Under each, it starts at the item."
    )
    path: JsonPath | None = Field(
        default=None,
        description="A JSONPath into a JSON response or its item, or into the JSON that css or xpath finds.",
    )
    jsonld: JsonPath | None = Field(default=None, description="A JSONPath into the JSON-LD of an HTML page.")
    regex: Annotated[_Verbatim, AfterValidator(_check_regex)] | None = Field(
        default=None, description="Keep only a part of the text: the first group, or else the match."
    )
    type: Literal["text", "number", "date"] = Field(
        default="text", description="number reads prices and counts from text, and date gives ISO 8601."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of the site's numbers."
    )
    format: Annotated[Text, AfterValidator(check_format)] | None = Field(
        default=None, description='How the site writes dates, like "%d/%m/%Y", or "unix".'
    )
    default: (
        Annotated[
            Any, AfterValidator(_check_default), WithJsonSchema({"type": ["string", "number", "boolean"]})
        ]
        | None
    ) = Field(default=None, description="The value when there is no match, or no number or date in it.")
    list: Switch = Field(default=False, description="Keep every match instead of the first.")
    required: Switch = Field(default=False, description="A row without this field makes the run incomplete.")
    origin: Literal["listing", "item", "position", "page"] | None = Field(
        default=None,
        alias="from",
        description="Read the page that linked here, or the item there; or give its position or page number.",
    )

    @property
    def is_counted(self) -> bool:
        return self.origin in ("position", "page")

    @property
    def reads_json_answer(self) -> bool:
        return bool(self.path) and not (self.css or self.xpath)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.is_counted:
            for key in ("css", "xpath", "path", "jsonld", "regex", "list"):
                if getattr(self, key):
                    raise Mistake(f'has no use with from = "{self.origin}"; leave it out', key)
            if self.type == "date":
                raise Mistake(f'cannot be a date with from = "{self.origin}"; leave it out', "type")
        elif sum(map(bool, (self.css, self.xpath, self.jsonld, self.reads_json_answer))) != 1:
            raise ValueError('needs exactly one of css, xpath, path and jsonld, like { css = ".price" }')
        if self.decimal and self.type != "number":
            raise Mistake('applies only to numbers; add type = "number"', "decimal")
        if self.format and self.type != "date":
            raise Mistake('applies only to dates; add type = "date"', "format")
        if self.default is not None:
            self._check_that_default_fits()
        return self

    def _check_that_default_fits(self) -> None:
        if self.required or self.list:
            raise Mistake(f"has no use with {'required' if self.required else 'list'}; keep one", "default")
        if self.type == "number" and isinstance(self.default, str | bool):
            raise Mistake("must be a number without quotes, as the field is one", "default")
        if self.type == "date" and not re.match(r"\d{4}-\d\d-\d\d", str(self.default)):
            raise Mistake("must be a date, like 2026-05-01, as the field is one", "default")


def _language_of(selector: str) -> str:
    """No CSS starts as the other two do."""
    return "path" if selector.lstrip().startswith("$") else "xpath" if _XPATH.match(selector) else "css"


def _as_table(field: object) -> object:
    if isinstance(field, str):
        return {_language_of(field): field}
    return field


class Extract(Table):
    """Which pages give rows, and the fields of a row."""

    match: Many[SignedUrlGlob] = Field(
        default=(),
        description='The pages that give rows, like "/product/*" or, for all but some, "!/page/*".',
    )
    each: Annotated[Prose, AfterValidator(_check_each)] | None = Field(
        default=None, description="A CSS selector or JSONPath: a row per match instead of per page."
    )
    key: Name | None = Field(default=None, description="A field's name: one row is kept per value.")
    fields: dict[
        Name, Annotated[FieldTable, BeforeValidator(_as_table, json_schema_input_type=str | FieldTable)]
    ] = Field(default_factory=dict, max_length=MOST_FIELDS, description="Each column's name and selector.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        from mannerly.parse.fields import ROW_COLUMNS

        each_json = self.each is not None and self.each.startswith("$")
        for name, field in self.fields.items():
            if name in ROW_COLUMNS:
                raise Mistake(f'every row has this column; use a name like "item_{name}"', "fields", name)
            if self.each and not field.origin and each_json != field.reads_json_answer:
                kind = 'a JSONPath, like "$.id"' if each_json else 'a CSS selector, like "h2"'
                raise Mistake(f"must be {kind}, because each is one", "fields", name)
            is_in_item = field.origin == "item" or (self.each and not field.origin)
            if is_in_item and re.match(r"(?:[\w-]*\(\s*)*//", field.xpath or ""):
                advice = 'start it with ".//" to search the item, or with "/descendant::" if that is meant'
                raise Mistake(f"would search the whole page for each item; {advice}", "fields", name)
        if self.each and not each_json and not self.fields:
            raise Mistake("needs fields, to say what to take from each match", "each")
        if self.key and self.key not in self.fields and (self.fields or not each_json):
            raise Mistake(f"must name a field: {', '.join(self.fields) or 'there is none yet'}", "key")
        return self

    def extractor(self) -> "Extractor":
        from mannerly.parse.field_rule import FieldRule
        from mannerly.parse.fields import Extractor

        rules = [FieldRule(name, **field.model_dump(by_alias=False)) for name, field in self.fields.items()]
        return Extractor(rules, self.each)


def parse_field_flag(flag: str) -> tuple[str, Any]:
    """The name and the definition in `NAME[:OPTION...]=SELECTOR`, such as "price:number:required=.price"."""
    head, equals, selector = (part.strip() for part in flag.partition("="))
    name, *options = (part.strip() for part in head.split(":"))
    if not (name and equals and selector) or "[" in head:
        raise JobError(f"--field {flag!r}: write NAME=SELECTOR, like name=h1 or price:number=.price")
    if not options:
        return name, selector
    kind = next((one for one in ("jsonld", "xpath") if one in options), _language_of(selector))
    table: dict[str, object] = {kind: selector}
    for option in options:
        if option not in _FLAG_OPTIONS:
            raise JobError(f"--field {flag!r}: unknown option {option!r}; use {', '.join(_FLAG_OPTIONS)}")
        table |= _FLAG_OPTIONS[option]
    return name, table
