"""A source: where to start, how far to go, at what pace, and on which terms."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from mannerly.job import request_body, secrets
from mannerly.job.extract import Extract
from mannerly.job.follow import Follow, FollowItems
from mannerly.job.mistakes import Mistake
from mannerly.job.render import Rendering
from mannerly.job.sending import FormBody, Headers, JsonBody, OAuth, Params, url_without_secrets
from mannerly.job.table import Paced, Table
from mannerly.job.upkeep import Schedule
from mannerly.job.values import (
    LONGEST_NAME,
    Count,
    Css,
    Day,
    Depth,
    HostGlob,
    JsonPath,
    Many,
    MediaType,
    Name,
    Prose,
    Text,
    Url,
    UrlGlob,
    absolute,
)
from mannerly.model import PLAIN_GET, Purpose, RequestSpec
from mannerly.parse.charsets import codec_name
from mannerly.parse.urls import host, route

_PAGINATION_NEEDS = {
    "link": (),
    "next": ("path",),
    "cursor": ("path", "param"),
    "offset": ("param",),
    "page": ("param",),
}


def _start(text: str, info: ValidationInfo) -> str:
    if info.data.get("kind") == "warc" and "://" not in text:
        return absolute(text, info)
    return url_without_secrets(text) + (route(text) if info.data.get("render") else "")


def _url_list(path: str, info: ValidationInfo) -> str:
    if re.match(r"(?i)https?://", path):
        raise ValueError("is the path of a file that lists URLs; a URL itself goes in start")
    return path if path == "-" else absolute(path, info)


class Paginate(Table):
    """How an API leads from one page of items to the next."""

    by: Literal["link", "next", "cursor", "offset", "page"] = Field(
        description="By the Link header, a URL at path, a cursor at path, or a count in param."
    )
    path: JsonPath | None = Field(
        default=None, description="Where the response holds the next URL or the cursor."
    )
    param: Name | None = Field(
        default=None,
        description="The query parameter for the cursor, offset or page, or its path in the body.",
    )
    total: JsonPath | None = Field(
        default=None, description="Where the response states how many items there are."
    )
    has_more: JsonPath | None = Field(
        default=None, description="Where the response says whether more pages follow."
    )
    max_pages: Count | None = Field(
        default=None, description="The most pages of one listing. Default: 10,000."
    )

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        for key, example in (("path", f"$.{self.by}"), ("param", self.by)):
            needed = key in _PAGINATION_NEEDS[self.by]
            if needed and not getattr(self, key):
                raise Mistake(f'is needed with by = "{self.by}", like {key} = "{example}"', key)
            if getattr(self, key) and not needed:
                raise Mistake(f'has no use with by = "{self.by}"; leave it out', key)
        return self


class TextRule(Table):
    """Where a page's main text is, for a site on which it is not found well."""

    select: Css | None = Field(default=None, description="CSS selector of the elements that are the text.")
    drop: Css | None = Field(default=None, description="CSS selector of the elements that never are.")


class Source(Paced):
    """One way into one site or data set."""

    name: Name = Field(default="", description="Shown in each row. Default: the host of the first start URL.")
    kind: Literal["pages", "api", "warc"] = Field(
        default="pages", description="Sitemaps and feeds are pages: they are known by their content."
    )
    render: Rendering = Field(
        default=None, description='Run scripts in Chromium: true, "auto" for empty shells only, or a table.'
    )
    start: Many[Annotated[Text, AfterValidator(_start)]] = Field(
        default=(), description="The URLs to start from. For warc, paths or URLs of WARC files."
    )
    urls: Annotated[Text, AfterValidator(_url_list)] | None = Field(
        default=None, description='A file that lists URLs: text, CSV, TSV or xlsx. "-" is standard input.'
    )
    urls_encoding: Annotated[Text, AfterValidator(codec_name)] | None = Field(
        default=None, description='The encoding of that file, like "cp1250". Default: Unicode, or a guess.'
    )
    follow: Many[Follow] = Field(
        default=(),
        description="CSS selectors of the links to take, or an API's items. Default: all in scope.",
    )
    next: Css | None = Field(
        default=None, description='CSS selector of a listing\'s next page, or "none". Default: it is found.'
    )
    hosts: Many[HostGlob] = Field(default=(), description='More hosts in scope, like "*.shop.example".')
    include: Many[UrlGlob] = Field(default=(), description='Patterns of the URLs to take, like "/docs/*".')
    exclude: Many[UrlGlob] = Field(default=(), description="Patterns of the URLs to leave out.")
    types: Many[MediaType] = Field(
        default=(), description='Downloads to keep, like "application/pdf" or "image/*".'
    )
    depth: Depth | None = Field(
        default=None, description="The most links away from the start. Default: unlimited."
    )
    max_pages: Count | None = Field(default=None, description="Stop after this many pages.")
    max_pages_per_host: Count | None = Field(default=None, description="The most pages from any one host.")
    revisit: Schedule | None = Field(
        default=None,
        description='When to ask for a page again: "1d", or { min = "1h", max = "30d" } to learn it.',
    )
    license: Prose | None = Field(
        default=None, description="The licence of the content: an SPDX id, or your words."
    )
    terms: Url | None = Field(default=None, description="The URL of the site's terms.")
    terms_reviewed: Day | None = Field(default=None, description="The day on which you read the terms.")
    allows: Many[Purpose] | None = Field(
        default=None, description="Narrows the purposes that the licence allows."
    )
    region: Name | None = Field(default=None, description="Leave only through the proxies of this region.")
    headers: Headers = Field(
        default_factory=dict, description="Sent to the start URLs' origins only. ${NAME} is a variable."
    )
    params: Params = Field(default_factory=dict, description="Query parameters, sent like the headers.")
    json_body: JsonBody | None = Field(
        default=None, alias="json", description="POST this to the start URLs. It must be safe to repeat."
    )
    form: FormBody | None = Field(default=None, description="The same, as a form.")
    oauth: OAuth | None = Field(default=None, description="Client credentials, to get a bearer token with.")
    permission: Prose | None = Field(
        default=None,
        description="For api and warc: the written grant under which it is asked, in place of robots.txt.",
    )
    paginate: Paginate | None = Field(default=None, description="For api: how to reach the next page.")
    extract: Extract | None = Field(default=None, description="The rows to take. Default: a row per page.")
    text: TextRule | None = Field(default=None, description="Overrides the choice of a page's main text.")

    @property
    def start_spec(self) -> RequestSpec:
        """How its start URLs are asked for."""
        if self.json_body is not None:
            return request_body.json_post(self.json_body)
        return PLAIN_GET if self.form is None else request_body.form_post(self.form)

    @property
    def variables(self) -> list[str]:
        """The names of the secrets that its start URLs' origins are sent."""
        sent = [self.headers, self.params, self.json_body, self.form]
        return [name for _, text in request_body.texts_in(sent) for name in secrets.references(text)]

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not self.start and not self.urls:
            raise Mistake('is missing; give a URL, like "https://example.org/", or a file of urls', "start")
        if self.paginate and self.kind != "api":
            raise Mistake('is only for an API; add kind = "api", or leave it out', "paginate")
        if self.paginate and self.takes_one_page:
            raise Mistake('has no use beside next = "none"; leave out one of them', "paginate")
        if self.permission and self.kind == "pages":
            raise Mistake(
                'is only for an API or a data set; set kind to "api" or "warc", or leave it out', "permission"
            )
        if self.render and self.kind != "pages":
            raise Mistake(f'is for pages, not for kind = "{self.kind}"; leave it out', "render")
        if self.kind == "warc" and self.revisit:
            raise Mistake('is not for kind = "warc", whose records never change; leave it out', "revisit")
        if self.kind == "warc" and self.urls:
            raise Mistake('is not for kind = "warc"; list the WARC files in start', "urls")
        self._check_what_is_sent()
        self._check_what_is_followed()
        self._derive("start", tuple(dict.fromkeys(self.start)))
        self._derive("name", self.name or self._default_name()[:LONGEST_NAME])
        return self

    @property
    def takes_one_page(self) -> bool:
        return self.next == "none"

    @property
    def follow_selectors(self) -> list[str]:
        return [one for one in self.follow if isinstance(one, str)]

    @property
    def follow_items(self) -> list[FollowItems]:
        return [one for one in self.follow if isinstance(one, FollowItems)]

    def _check_what_is_followed(self) -> None:
        if self.follow_items and self.kind != "api":
            raise Mistake(
                'is a table, which is for an API; add kind = "api", or give a CSS selector', "follow"
            )
        for name, field in self.extract.fields.items() if self.extract else ():
            place = "extract", "fields", name, "from"
            if field.origin and self.kind == "warc":
                raise Mistake('is not for kind = "warc", where no link is taken', *place)
            if field.origin and self.kind == "api" and not self.follow_items:
                raise Mistake('needs follow, like { each = "$.items[*]", url = "/v1/teas/{id}" }', *place)
            if field.origin in ("item", "position") and not self.follow:
                raise Mistake('needs follow, to say what an item is, like follow = "li.card"', *place)
            if field.origin and not field.is_counted and field.reads_json_answer != (self.kind == "api"):
                kind = 'path, like "$.id"' if self.kind == "api" else 'css, like "h2"'
                raise Mistake(f"needs {kind}, to read this source's listings", *place)

    def _check_what_is_sent(self) -> None:
        if self.json_body is not None and self.form is not None:
            raise Mistake("has no use beside json; keep one", "form")
        for key, value in (("json", self.json_body), ("form", self.form), ("oauth", self.oauth)):
            if value is not None and self.kind == "warc":
                raise Mistake('is not for kind = "warc"; leave it out', key)
            if value is not None and self.urls and not (key == "oauth" and self.start):
                raise Mistake("is only for start URLs; list them in start, in place of urls", key)
        if self.json_body is not None and self.paginate and (self.paginate.param or "?")[0] != "?":
            try:
                request_body.param(self.start_spec, self.paginate.param or "")
            except ValueError as error:
                raise Mistake(f'{error}; write a path like "variables.after"', "paginate", "param") from None
        if self.oauth and "authorization" in map(str.lower, self.headers):
            raise Mistake("sets the Authorization header, which headers has too; keep one", "oauth")

    def _default_name(self) -> str:
        first = self.start[0] if self.start else self.urls or "-"
        if "://" in first:
            return host(first)
        return "stdin" if first == "-" else Path(first).name.partition(".")[0].strip() or "files"
