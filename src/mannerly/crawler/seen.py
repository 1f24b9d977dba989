"""The hrefs that a worker has dealt with. A site's menus repeat on every page, and are resolved once."""

from collections.abc import Mapping

from mannerly.parse import urls

GENERATION = 60_000
"""Hrefs. When the young generation has so many, the old one is dropped."""
LONGEST_HREF = 300


class Seen:
    """Holds at most two generations. What is in use moves to the young one."""

    def __init__(self) -> None:
        self._young: dict[str, bool] = {}
        self._old: dict[str, bool] = {}

    def sift(self, source_id: int, base: str, hrefs: list[str]) -> tuple[list[tuple[str, str | None]], int]:
        """The hrefs to look at, each with its key if it has one; and how many others are out of scope."""
        at_root = f"{source_id} {urls.origin(base)} "
        in_folder = f"{at_root}{urls.folder(base)} "
        young, old = self._young, self._old
        fresh: list[tuple[str, str | None]] = []
        outside = 0
        for href in hrefs:
            if href.startswith(("/", "https://", "http://")):
                key = at_root + href
            elif href[0].isalnum() or href[0] == ".":
                key = in_folder + href
            else:  # where "?page=2" leads depends on the whole of the base
                fresh.append((href, None))
                continue
            is_inside = young.get(key)
            if is_inside is None and (is_inside := old.get(key)) is not None:
                young[key] = is_inside
            if is_inside is None:
                fresh.append((href, key if len(href) <= LONGEST_HREF else None))
            elif not is_inside:
                outside += 1
        return fresh, outside

    def remember(self, hrefs: Mapping[str, bool]) -> None:
        """Each key says whether its link is in scope. Call this only after the links are committed."""
        self._young.update(hrefs)
        if len(self._young) >= GENERATION:
            self._young, self._old = {}, self._young
