"""XPath 1.0, run in a process of its own, since libxml2 cannot be stopped in the midst of a search."""

import atexit
import os
import pickle
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeVar

from mannerly.parse.selectors import Selector, Tree, Use, attribute_value
from mannerly.parse.xml import namespaces_for

MAX_SECONDS = 5.0
"""For one expression on one page."""

_Node = TypeVar("_Node")

_BEFORE_BRACKETS = re.compile(
    "last|position|count|id|(?:local-)?name|namespace-uri|string(?:-length)?|concat|starts-with|contains"
    "|substring(?:-before|-after)?|normalize-space|translate|boolean|not|true|false|lang|number|sum|floor"
    "|ceiling|round|node|text|comment|processing-instruction|and|or|div|mod|re:(?:test|match|replace)"
)


class Query(NamedTuple):
    syntax: str
    source: bytes | None
    """None for the document of the query before."""
    xpath: str
    contexts: list[int]
    seconds: float


class Match(NamedTuple):
    """An element's position, or a value with the name of its attribute if it is one's."""

    position: int | None
    value: str | float | bool | None = None
    attribute: str | None = None


def check_xpath(xpath: str) -> str:
    """`xpath`, or ValueError if it is none."""
    from lxml import etree

    try:
        etree.XPath(xpath, namespaces=namespaces_for(xpath, {}))
    except (etree.XPathError, ValueError):
        raise ValueError(f"""{xpath!r} is not an XPath; write one like "//th[.='Size']/../td\"""") from None
    if unknown := _unknown_name(xpath):
        raise ValueError(f"XPath 1.0 has no {unknown}; use contains(), starts-with() or re:test()")
    return xpath


def xpath_values(tree: Tree[_Node], xpath: str, items: Sequence[_Node], use: Use) -> list[list[object]]:
    """The values for each item. Raises ValueError if the search fails or takes too long."""

    def value_of(match: Match) -> object:
        if match.position is not None:
            return tree.value(tree.elements[match.position], Selector(""), use)
        if not isinstance(match.value, str) or use.type == "json":
            return match.value
        if match.attribute:
            return attribute_value(tree, match.attribute, match.value)
        return " ".join(match.value.split())

    query = Query(tree.syntax, tree.source, xpath, [tree.position(item) for item in items], MAX_SECONDS)
    return [list(map(value_of, matches)) for matches in _searcher(os.getpid()).ask(query)]


def xpath_positions(tree: Tree[_Node], xpath: str, context: int) -> list[int]:
    """Of the elements that it matches. Raises ValueError, as `xpath_values` does."""
    [matches] = _searcher(os.getpid()).ask(Query(tree.syntax, tree.source, xpath, [context], MAX_SECONDS))
    return [match.position for match in matches if match.position is not None]


class _Searcher:
    """The process ends itself when its time is up, or when its input closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._source: bytes | None = None
        atexit.register(self._stop)

    def ask(self, query: Query) -> list[list[Match]]:
        with self._lock:
            process = self._process = self._process or _start()
            assert process.stdin
            assert process.stdout
            try:
                is_known = query.source is self._source
                pickle.dump(query._replace(source=None) if is_known else query, process.stdin)
                process.stdin.flush()
                answer: list[list[Match]] | str = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                self._stop()
                raise ValueError(
                    f"the XPath was stopped after {query.seconds:g} s; write a simpler one"
                ) from None
            except BaseException:  # or the next query would get this one's answer
                self._stop()
                raise
            self._source = query.source
        if isinstance(answer, str):
            raise ValueError(f"the XPath failed: {answer}")
        return answer

    def _stop(self) -> None:
        process, self._process, self._source = self._process, None, None
        if process:
            with suppress(OSError), process:
                process.kill()


@cache
def _searcher(pid: int) -> _Searcher:
    """A forked child gets its own."""
    return _Searcher()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "mannerly.parse.xpath_process"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )


def _unknown_name(xpath: str) -> str | None:
    """A function or variable that libxml2 would miss only when a page made it look."""
    bare = re.sub(r"'[^']*'|\"[^\"]*\"", "''", xpath)
    if variable := re.search(r"\$[\w.-]+", bare):
        return f"variable {variable[0]}"
    calls = re.findall(r"(?<![\w.-])((?:[A-Za-z_][\w.-]*+:)?[A-Za-z_][\w.-]*+)\s*+\(", bare)
    return next((f"function {name}()" for name in calls if not _BEFORE_BRACKETS.fullmatch(name)), None)
