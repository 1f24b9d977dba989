"""Turns a failed validation into lines that name the place, the key and the likely fix.

No line quotes a value on its own account: only the validator of a key knows whether that is safe.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from mannerly.errors import JobError
from mannerly.job.toml_file import KeyPath, line_of

MOST_SHOWN = 10

_OTHER_WORDS = {
    "allowed_domains": "hosts",
    "attr": "css",
    "body": "json",
    "concurrency": "per_host",
    "delay": "rate",
    "domains": "hosts",
    "email": "contact",
    "jsonpath": "path",
    "max_depth": "depth",
    "rate_limit": "rate",
    "selector": "css",
    "start_urls": "start",
    "url": "start",
    "user_agent": "agent",
}
_WORDING = {
    "missing": "is missing",
    "string_type": 'must be text, in "quotes"',
    "string_unicode": "holds bytes that are not UTF-8; type it again",
    "string_too_long": "is longer than {max_length} characters",
    "int_type": "must be a whole number, without quotes",
    "bool_type": "must be true or false, without quotes",
    "tuple_type": "must be a list, in [brackets]",
    "too_short": "is empty; give it a value",
    "too_long": "has more than {max_length} entries",
    "dict_type": "must be a table, like {{ key = value }}",
    "model_type": "must be a table, like {{ key = value }}",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "enum": "must be {expected}",
    "literal_error": "must be {expected}",
}


class Mistake(ValueError):
    """Raised by the validator of a table to blame one of its keys."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


@dataclass(frozen=True)
class Origin:
    """Where a job's keys came from."""

    file: str = ""
    text: str = ""
    given: Mapping[KeyPath, str] = field(default_factory=dict)
    """The keys that were given beside the file, each with the caller's name for it."""

    def place(self, path: KeyPath, keys: Mapping[str, Any]) -> str:
        for length in range(len(path), 0, -1):
            if name := self.given.get(path[:length]):
                return " ".join(filter(None, [name, _dotted(path[length:])]))
        parts = [self.file]
        if line := line_of(path, self.text):
            parts.append(f"line {line}")
        match path:
            case ("source" | "egress" as table, *rest) if rest:
                index = rest.pop(0) if isinstance(rest[0], int) else 0
                if self.file or not self.given:
                    parts.append(f"{table} {_label(keys.get(table), int(index))}")
                path = tuple(rest)
        return ": ".join(filter(None, [", ".join(filter(None, parts)), _dotted(path)]))


def explain(
    error: ValidationError, root: type[BaseModel], keys: Mapping[str, Any], origin: Origin
) -> JobError:
    # A mistyped key comes first, since it is often the cause of the rest.
    details = sorted(error.errors(include_url=False), key=lambda detail: detail["type"] != "extra_forbidden")
    lines = []
    for detail in details[:MOST_SHOWN]:
        cause = detail.get("ctx", {}).get("error")
        path = (*detail["loc"], *(cause.path if isinstance(cause, Mistake) else ()))
        if path[-3:-2] == ("fields",) and path[-1] in ("css", "path") and cause:
            path = path[:-1]  # most often the selector was written without its table
        place = origin.place(tuple(part for part in path if part != "[key]"), keys)
        lines.append(": ".join(filter(None, [place, _problem(detail, root)])))
    if len(details) > MOST_SHOWN:
        lines.append(f"... and {len(details) - MOST_SHOWN} more mistakes")
    return JobError("\n".join(dict.fromkeys(map(_fit_to_show, lines))))


def keys_of(table: type[BaseModel]) -> dict[str, FieldInfo]:
    """As a job spells them. Python or pydantic has taken some of the names."""
    return {about.alias or name: about for name, about in table.model_fields.items()}


def nearest(key: str, known: Iterable[str]) -> str | None:
    known, plain = list(known), key[:100].lower().replace("-", "_")
    if _OTHER_WORDS.get(plain) in known:
        return _OTHER_WORDS[plain]
    return next(iter(get_close_matches(plain, known, n=1, cutoff=0.7)), None)


def _problem(detail: ErrorDetails, root: type[BaseModel]) -> str:
    context = detail.get("ctx", {})
    if detail["type"] == "extra_forbidden":
        return f"unknown key; {_advice(detail['loc'], root)}"
    if detail["type"] == "value_error":
        return str(context["error"])
    wording = _WORDING.get(detail["type"])
    return wording.format(**context) if wording else detail["msg"]


def _advice(path: KeyPath, root: type[BaseModel]) -> str:
    table, key = root, str(path[-1])
    steps = (step for step in path[:-1] if isinstance(step, str))
    for step in steps:
        annotation = keys_of(table)[step].annotation
        table = next(_tables_in(annotation))
        if getattr(annotation, "__origin__", None) is dict:
            next(steps)  # the entry's own name
    known = list(keys_of(table))
    close = nearest(key, known)
    homes = [home for home, other in _homes(root) if key in keys_of(other)]
    advice = [f'did you mean "{close}"?'] if close else []
    if homes:
        advice.append(f"{'Or ' if close else ''}move it {' or '.join(homes)}")
    return " ".join(advice) or f"the keys here are {', '.join(sorted(known))}"


def _homes(table: type[BaseModel], header: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    """Each table of a job, with the words for where it is in the file."""
    yield (f"under {header}" if header else "to the top, above the first [table]"), table
    for key, about in keys_of(table).items():
        path = f"{header.strip('[]')}.{key}".lstrip(".")
        container = getattr(about.annotation, "__origin__", None)
        inner = (
            f"[[{path}]]" if container is tuple else f"[{path}.NAME]" if container is dict else f"[{path}]"
        )
        for nested in _tables_in(about.annotation):
            yield from _homes(nested, inner)


def _tables_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables_in(argument)


def _label(tables: object, index: int) -> str:
    table = tables[index] if isinstance(tables, list | tuple) else tables
    name = table.get("name") if isinstance(table, dict) else None
    return f'"{name}"' if isinstance(name, str) and name else str(index + 1)


def _dotted(path: KeyPath) -> str:
    steps = (f".{step}" if isinstance(step, str) else f" (item {step + 1})" if step else "" for step in path)
    return "".join(steps).lstrip(". ")


def _fit_to_show(line: str) -> str:
    line = re.sub(r"(?<=//)[^/\s]*@", "***@", line)  # a URL's password, quoted by a parser
    line = line if len(line) <= 600 else f"{line[:300]} ... {line[-250:]}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
