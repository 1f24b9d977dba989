"""A user's own function in place of a job's fields."""

from collections.abc import Callable, Iterable, Mapping

from mannerly.errors import UsageError
from mannerly.parse.view import PageView

Extract = Callable[[PageView], Mapping[str, object] | Iterable[Mapping[str, object]] | None]


def call_extract(function: Extract, page: PageView) -> list[Mapping[str, object]]:
    try:
        given = function(page)
        is_many = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
        found: list[object] = [] if given is None else list(given) if is_many else [given]
    except Exception as error:
        error.add_note(f"The extract function was given {page.url}")
        raise
    rows = [row for row in found if isinstance(row, Mapping)]
    if len(rows) < len(found):
        odd = next(type(row).__name__ for row in found if not isinstance(row, Mapping))
        raise UsageError(f"The extract function gave a {odd} for {page.url}. Give a dict, dicts or None.")
    return rows
