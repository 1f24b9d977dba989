"""JSON as servers send it, and JSONPath (RFC 9535). Whatever comes out can be written as JSON again."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from mannerly.parse.script_warnings import below_warnings

if TYPE_CHECKING:
    from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathQuery

DEEPEST = 200
LONGEST_INTEGER = 600  # digits; Python converts that many under any setting. A longer one stays text.

_PLAIN_PATH = re.compile(r"\$(?:\.[A-Za-z_][A-Za-z0-9_]*)*")
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class JsonDocument:
    """A parsed JSON body. NaN and infinities become null. Raises ValueError if it is not JSON."""

    def __init__(self, body: bytes, content_type: str = "") -> None:
        text = _decode(below_warnings(body), content_type)
        too_deep = ValueError(f"the JSON nests more than {DEEPEST} levels deep")
        try:
            self.value: Any = json.loads(
                text, strict=False, parse_constant=lambda _: None, parse_float=_finite, parse_int=_integer
            )
        except json.JSONDecodeError as error:
            raise ValueError(f"not JSON: {error}") from None
        except RecursionError:
            raise too_deep from None
        if _depth(text) > DEEPEST:
            raise too_deep
        if _SURROGATE_ESCAPE.search(text):  # half a pair, as from a cut emoji, cannot be written as UTF-8
            halves = json.dumps(self.value, ensure_ascii=False).encode("utf-16", "surrogatepass")
            self.value = json.loads(halves.decode("utf-16", "replace"))

    def find(self, path: str) -> list[object]:
        return list(select(path, self.value))

    def first(self, path: str) -> object | None:
        return next(select(path, self.value), None)


def select(path: str, value: Any) -> Iterator[object]:
    """The values that `path` matches in `value`, in order."""
    names = _plain_names(path)
    if names is None:
        yield from (node.value for node in _compiled(path).finditer(value))
        return
    for name in names:
        if not isinstance(value, dict) or name not in value:
            return
        value = value[name]
    yield value


def check_path(path: str) -> str:
    """`path`, or ValueError if it is no JSONPath."""
    if _plain_names(path) is None:
        _compiled(path)
    return path


@lru_cache(maxsize=4096)
def _plain_names(path: str) -> tuple[str, ...] | None:
    """Most paths are a chain of names, which needs no library."""
    return tuple(path.split(".")[1:]) if _PLAIN_PATH.fullmatch(path) else None


@lru_cache(maxsize=4096)
def _compiled(path: str) -> "JSONPathQuery":
    from jsonpath_rfc9535 import JSONPathError

    try:
        return _environment().compile(path)
    except (JSONPathError, RecursionError, ValueError, OverflowError):
        raise ValueError(
            f"""{path!r} is not a JSONPath; write one like "$.id", "$.items[*]" or "$['@type']\""""
        ) from None


@lru_cache(maxsize=1)
def _environment() -> "JSONPathEnvironment":
    from jsonpath_rfc9535 import JSONPathEnvironment

    environment = JSONPathEnvironment()
    environment.max_recursion_depth = DEEPEST + 2  # with room for a list of documents
    return environment


def _decode(body: bytes, content_type: str) -> str:
    try:
        return body.decode(json.detect_encoding(body))  # RFC 8259 section 8.1: Unicode, whatever the label
    except UnicodeDecodeError:
        from mannerly.parse.charsets import decode

        return decode(body, content_type, html=False)[0]


def _depth(text: str) -> int:
    if text.count("[") + text.count("{") <= DEEPEST:
        return 0
    brackets = _STRING.sub("", text).encode().translate(None, _NOT_BRACKETS)
    return max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _integer(text: str) -> int | str:
    return int(text) if len(text) <= LONGEST_INTEGER else text
