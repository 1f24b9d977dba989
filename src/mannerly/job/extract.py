"""Which pages give rows, and the fields of a row."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mannerly.errors import JobError
from mannerly.job.mistakes import Mistake
from mannerly.job.table import Table
from mannerly.job.values import JsonPath, Many, Name, Prose, Switch, UrlGlob, check_css
from mannerly.parse.jsons import check_path

if TYPE_CHECKING:
    from mannerly.parse.fields import Extractor

MOST_FIELDS = 1000

_FLAG_OPTIONS: dict[str, dict[str, object]] = {
    "number": {"type": "number"},
    "decimal-point": {"type": "number", "decimal": "."},
    "decimal-comma": {"type": "number", "decimal": ","},
    "list": {"list": True},
    "required": {"required": True},
    "jsonld": {},
}


def _check_field_css(selector: str) -> str:
    from mannerly.parse.fields import split_selector

    if css := split_selector(selector).css:
        check_css(css)
    return selector


def _check_each(selector: str) -> str:
    return check_path(selector) if selector.startswith("$") else check_css(selector)


class FieldTable(Table):
    """One column of the rows. It has one of css, path and jsonld."""

    css: Annotated[Prose, AfterValidator(_check_field_css)] | None = Field(
        default=None, description="A CSS selector, which may end in ::attr(name), ::text or ::html."
    )
    path: JsonPath | None = Field(
        default=None, description="A JSONPath into a JSON answer, or into its item."
    )
    jsonld: JsonPath | None = Field(default=None, description="A JSONPath into the JSON-LD of an HTML page.")
    type: Literal["text", "number"] = Field(
        default="text", description="number reads prices and counts from text."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of the site's numbers."
    )
    list: Switch = Field(default=False, description="Keep every match instead of the first.")
    required: Switch = Field(default=False, description="A row without this field makes the run incomplete.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if [self.css, self.path, self.jsonld].count(None) != 2:
            raise ValueError('needs exactly one of css, path and jsonld, like { css = ".price" }')
        if self.decimal and self.type != "number":
            raise Mistake('applies only to numbers; add type = "number"', "decimal")
        return self


def _as_table(field: object) -> object:
    if isinstance(field, str):
        return {"path" if field.lstrip().startswith("$") else "css": field}
    return field


class Extract(Table):
    """Which pages give rows, and the fields of a row."""

    match: Many[UrlGlob] = Field(
        default=(), description='The pages that give rows, like "/product/*". Default: all.'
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
            if self.each and each_json != bool(field.path):
                kind = 'a JSONPath, like "$.id"' if each_json else 'a CSS selector, like "h2"'
                raise Mistake(f"must be {kind}, because each is one", "fields", name)
        if self.each and not each_json and not self.fields:
            raise Mistake("needs fields, to say what to take from each match", "each")
        if self.key and self.key not in self.fields and (self.fields or not each_json):
            raise Mistake(f"must name a field: {', '.join(self.fields) or 'there is none yet'}", "key")
        return self

    def extractor(self) -> "Extractor":
        from mannerly.parse.fields import Extractor, FieldRule

        rules = [FieldRule(name, **field.model_dump()) for name, field in self.fields.items()]
        return Extractor(rules, self.each)


def parse_field_flag(flag: str) -> tuple[str, Any]:
    """The name and the definition in `NAME[:OPTION...]=SELECTOR`, such as "price:number:required=.price"."""
    head, equals, selector = (part.strip() for part in flag.partition("="))
    name, *options = (part.strip() for part in head.split(":"))
    if not (name and equals and selector) or "[" in head:
        raise JobError(f"--field {flag!r}: write NAME=SELECTOR, like name=h1 or price:number=.price")
    if not options:
        return name, selector
    kind = "jsonld" if "jsonld" in options else "path" if selector.startswith("$") else "css"
    table: dict[str, object] = {kind: selector}
    for option in options:
        if option not in _FLAG_OPTIONS:
            raise JobError(f"--field {flag!r}: unknown option {option!r}; use {', '.join(_FLAG_OPTIONS)}")
        table |= _FLAG_OPTIONS[option]
    return name, table
