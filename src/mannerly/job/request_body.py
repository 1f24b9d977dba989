"""The body of a POST, as JSON or as a form. It is stored with `${NAME}` where a secret goes."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time
from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlencode

from mannerly.job import secrets
from mannerly.job.toml_file import KeyPath
from mannerly.model import RequestSpec

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
LARGEST_BODY = 10**6


def json_post(value: object) -> RequestSpec:
    """Raises ValueError, as `form_post` does, for what cannot be sent."""
    return _post(json_text(value), JSON)


def form_post(fields: object) -> RequestSpec:
    """A list repeats its name, and None leaves it out."""
    if not isinstance(fields, Mapping):
        raise ValueError('must be a table of names and values, like { q = "tea" }')
    pairs = [
        (str(name), _form_value(one))
        for name, value in fields.items()
        for one in (value if isinstance(value, list | tuple) else [value])
        if one is not None
    ]
    return _post(urlencode(pairs, errors="replace"), FORM)


def json_text(value: object) -> str:
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False, default=_iso)
    except TypeError as error:
        raise ValueError(f"cannot be written as JSON: {error}") from None
    except (ValueError, RecursionError):
        raise ValueError("cannot be written as JSON: it holds nan or inf, or nests too deep") from None


def texts_in(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each text in a body, with the names that lead to it."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping):
        for name, inner in value.items():
            yield from texts_in(inner, (*path, str(name)))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from texts_in(inner, path)


def with_secrets(spec: RequestSpec, variables: Iterable[str]) -> str:
    """The body as it is sent. Only these variables are read: a site may have written other parts of it."""
    body = spec.body
    for name in variables:
        reference = f"${{{name}}}"
        if spec.content_type == FORM:
            body = body.replace(quote_plus(reference), quote_plus(secrets.expand(reference)))
        else:
            body = body.replace(reference, json.dumps(secrets.expand(reference))[1:-1])
    return body


def param(spec: RequestSpec, path: str) -> object:
    """A form's field, or the value at a path like "variables.after". None if there is none."""
    if spec.content_type == FORM:
        return dict(parse_qsl(spec.body)).get(path)
    holder, key = _place(json.loads(spec.body), path)
    return holder[key]


def with_param(spec: RequestSpec, path: str, value: object) -> RequestSpec:
    if spec.content_type == FORM:
        pairs = [pair for pair in parse_qsl(spec.body, keep_blank_values=True) if pair[0] != path]
        text = value if isinstance(value, str) else json_text(value)
        return spec._replace(body=urlencode([*pairs, (path, text)]))
    holder, key = _place(body := json.loads(spec.body), path)
    holder[key] = value
    return spec._replace(body=json_text(body))


def _place(body: Any, path: str) -> tuple[Any, str | int]:
    """The table or list that holds the path's value, and its key there. Missing tables are made."""
    holder: Any = [body]
    key: str | int = 0
    for step in path.removeprefix("$.").split("."):
        if holder[key] is None:
            holder[key] = {}
        holder = holder[key]
        if isinstance(holder, dict):
            holder.setdefault(key := step, None)
        elif isinstance(holder, list) and step.isdecimal() and int(step) < len(holder):
            key = int(step)
        else:
            raise ValueError(f"the body has no table to hold {step!r}")
    return holder, key


def _post(body: str, content_type: str) -> RequestSpec:
    if len(body) > LARGEST_BODY:
        raise ValueError(f"is larger than {LARGEST_BODY // 10**6} MB")
    return RequestSpec("POST", body, content_type)


def _form_value(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if not isinstance(value, str | int | float):
        raise ValueError("holds only text, numbers and lists of them; for more, use json")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _iso(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    raise TypeError(f"it holds a {type(value).__name__}")
