"""The commented job file that `init` writes. It is valid as it stands, whatever text a site supplied."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mannerly.job.load import make_job
from mannerly.text import visible

EXAMPLE_START = "https://example.org/"

_Examples = Mapping[str, tuple[object, str]]
"""For each key, a value and a remark."""

_JOB = {
    "name": ("prices", "default: this file's name"),
    "contact": ("me@example.org", "an email address or URL where a site can reach you; required"),
    "agent": ("price-study", "your name in the User-Agent and in robots.txt"),
    "purpose": ("train", "train, eval, rag or search: opt-outs from it are obeyed"),
}
_KIND = {"kind": ("pages", "pages, api or warc")}
_PACE = {
    "rate": ("1/s", "a ceiling; the site's Crawl-delay always wins"),
    "quota": ("10000/day", "holds across runs"),
    "hours": ("01:00-06:00 UTC", "when requests may be sent"),
    "revisit": ("1d", "how often to fetch each page again; see `mannerly watch`"),
}
_PAGES = {
    "start": ([EXAMPLE_START], "pages, sitemaps or feeds"),
    "follow": (["ul.products a"], "the links to take; default: every link in the start's folder"),
    "next": ("a.next", 'a listing\'s next page, or "none"; default: found'),
    "render": (True, "run each page's scripts in Chromium"),
    "depth": (2, "the most links away from the start; next pages do not count"),
    "hosts": (["*.example.org"], "more hosts in scope"),
    "exclude": (["/search*"], "URLs to leave out; also include"),
    **_PACE,
}
_API = {
    "start": ([EXAMPLE_START], "the first page"),
    "paginate": ({"by": "next", "path": "$.next"}, "by link, next, cursor, offset or page"),
    "headers": ({"Authorization": "Bearer ${API_TOKEN}"}, "from the environment; also params"),
    "permission": ("API terms, section 2", "a written grant, which takes the place of robots.txt"),
    **_PACE,
}
_WARC = {
    "start": ([EXAMPLE_START], "WARC files: paths, folders, globs, URLs or a warc.paths list"),
    "hosts": (["*.example.org"], "take only these hosts' records"),
    "include": (["/docs/*"], "take only such URLs; also exclude"),
}
_ANY_SOURCE = {
    "max_pages": (100, "for a first try"),
    "license": ("CC-BY-4.0", "needed for a corpus, unless the pages declare one"),
    "terms": ("https://example.org/terms", "also terms_reviewed, a date"),
}
_EXTRACT = {
    "match": (["/product/*"], "which pages give rows; ! leaves some out"),
    "each": ("li.item", "a row per match instead of per page"),
}
_FIELDS = {
    "fields.name": ("h1", "an element's text"),
    "fields.photo": ("img.main::attr(src)", "an attribute"),
    "fields.price": ({"css": ".price", "type": "number", "required": True}, ""),
}
_JSON_EXTRACT = {"each": ("$.items[*]", "a row per match")}
_JSON_FIELDS = {"fields.id": ("$.id", "a JSONPath, counted from the item")}

_EXAMPLES_BY_KIND: dict[str, tuple[_Examples, _Examples, _Examples]] = {
    "pages": (_PAGES, _EXTRACT, _FIELDS),
    "api": (_API, _JSON_EXTRACT, _JSON_FIELDS),
    "warc": (_WARC, _EXTRACT, _FIELDS),
}


def job_template(
    start: str | Sequence[str] = (),
    *,
    contact: str | None = None,
    notes: Sequence[str] = (),
    **source_keys: Any,
) -> str:
    """The keys that are given are set, and the common others are shown as comments. Raises JobError."""
    keys = {key: value for key, value in source_keys.items() if value not in (None, (), [], {})}
    job = make_job(start or EXAMPLE_START, contact=contact, **keys)
    top = job.model_dump(mode="json", exclude_defaults=True, include={"contact", "source", *keys})
    source = top.pop("source")[0]
    extract = source.pop("extract", {})
    fields = {f"fields.{_key(name)}": _shortest(field) for name, field in extract.pop("fields", {}).items()}
    del source["name"]
    if source.get("render") == {}:
        source["render"] = True
    if not contact:
        top.pop("contact", None)  # the environment's own is not for a file that others may get
    of_source, of_extract, of_fields = _EXAMPLES_BY_KIND[job.source[0].kind]
    lines = [
        "# A Mannerly job. To run it: mannerly crawl THIS_FILE -o rows.csv",
        *(f"# {line}".rstrip() for note in ([""] if notes else []) + [*notes] for line in _wrapped(note)),
        "",
        *_table(_JOB, top),
        "",
        "[[source]]",
        *_table({**_KIND, **of_source, **_ANY_SOURCE}, source),
        "",
        "[source.extract]" if extract or fields else "# [source.extract]  # without it, a row per page",
        *_table(of_extract, extract),
        *_table({} if fields else of_fields, fields),
    ]
    return "\n".join(lines) + "\n"


def _shortest(field: dict[str, object]) -> object:
    return next(iter(field.values())) if field.keys() in ({"css"}, {"path"}) else field


def _table(examples: _Examples, given: Mapping[str, object]) -> Iterator[str]:
    for key in {**examples, **given}:
        example, remark = examples.get(key, (None, ""))
        setting = f"{key} = {toml_value(given[key])}" if key in given else f"# {key} = {toml_value(example)}"
        yield f"{setting:<38}  # {remark}" if remark else setting


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {toml_value(inner)}" for key, inner in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    if isinstance(value, str) and re.search(r'["\\]', value) and "'" not in value and value.isprintable():
        return f"'{value}'"
    if isinstance(value, str):
        escaped = re.sub(r'["\\]', r"\\\g<0>", value)
        return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped) + '"'
    return str(value).lower()


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_value(key)


def _wrapped(note: str) -> list[str]:
    return textwrap.wrap(
        visible(note), 108, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    ) or [""]
