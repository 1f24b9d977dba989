"""A user's function that chooses each page's links."""

from collections.abc import Iterable
from datetime import UTC, datetime

from mannerly.errors import UsageError
from mannerly.gate.settings import LinksFunction
from mannerly.model import Headers
from mannerly.parse.view import PageView


class Chooser:
    """A fault in the function is no fault of the page: it is kept, to be raised once the run has stopped."""

    def __init__(self, function: LinksFunction) -> None:
        self._function = function
        self.failure: BaseException | None = None

    def hrefs(self, url: str, status: int, headers: Headers, body: bytes, fetched_at: float) -> list[str]:
        if self.failure:
            return []
        page = PageView(url, status, headers, body, datetime.fromtimestamp(fetched_at, UTC))
        try:
            return _checked(self._function(page))
        except BaseException as error:
            error.add_note(
                f"While choosing the links of {url}. Mend the function and call again: "
                "the stored pages are not fetched twice."
            )
            self.failure = error
            return []


def _checked(chosen: object) -> list[str]:
    """None is passed over, since that is what `page.first` gives for no match."""
    many = chosen if isinstance(chosen, Iterable) and not isinstance(chosen, str | bytes) else [chosen]
    hrefs: dict[str, None] = {}
    for href in many:
        if isinstance(href, str):
            hrefs[href] = None
        elif href is not None:
            raise UsageError(
                f"The links function gave {type(href).__name__} where a URL belongs. "
                'Return or yield strings, like page.all("a::attr(href)").'
            )
    return list(hrefs)
