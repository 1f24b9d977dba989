"""A user's `links` function: call it on a page, and check what it gives."""

from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import sha256

from mannerly.errors import UsageError
from mannerly.gate.settings import LinksFunction
from mannerly.job.link_request import Request, spec_of
from mannerly.model import PLAIN_GET, Headers, RequestSpec
from mannerly.parse.view import PageView
from mannerly.rules.tasks import Task

Chosen = tuple[str, RequestSpec]
"""An href that the function gave, and how to ask for it."""


class LinksCallback:
    """A fault in the function is no fault of the page: it is kept, to be raised once the run has stopped."""

    def __init__(self, function: LinksFunction) -> None:
        self._function = function
        self.failure: BaseException | None = None

    def choose(
        self, task: Task, status: int, headers: Headers, body: bytes, fetched_at: float
    ) -> list[Chosen]:
        at = datetime.fromtimestamp(fetched_at, UTC)
        page = PageView(task.url, status, headers, body, at, task.spec.context_values())
        try:
            return _checked(self._function(page))
        except BaseException as error:
            error.add_note(
                f"While choosing the links of {task.url}. Fix the function and call again: "
                "the stored pages are not fetched twice."
            )
            self.failure = error
            return []


def digest_of(function: LinksFunction) -> str:
    """The same in every process that runs the same script."""
    parts: list[object] = [getattr(function, "__qualname__", type(function).__qualname__)]
    if code := getattr(function, "__code__", None):
        parts += [
            code.co_code,
            code.co_names,
            [value for value in code.co_consts if isinstance(value, str | int)],
        ]
    return sha256(repr(parts).encode()).hexdigest()


def _checked(chosen: object) -> list[Chosen]:
    """None is passed over, since that is what `page.first` gives for no match."""
    many = chosen if isinstance(chosen, Iterable) and not isinstance(chosen, str | bytes) else [chosen]
    hrefs: dict[Chosen, None] = {}
    for href in many:
        if isinstance(href, str):
            hrefs[href, PLAIN_GET] = None
        elif isinstance(href, Request):
            if href.url is not None:
                hrefs[href.url, spec_of(href)] = None
        elif href is not None:
            raise UsageError(
                f"The links function gave {type(href).__name__} where a URL belongs. "
                'Return or yield strings, like page.all("a::attr(href)"), or mannerly.Request objects.'
            )
    return list(hrefs)
