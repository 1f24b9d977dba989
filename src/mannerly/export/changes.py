"""`export --changes`: the difference between the rows that a reader was last given and today's."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from mannerly.export.columns import Row, with_change
from mannerly.export.differences import Change, Version, differences, fingerprint
from mannerly.export.rows import Rows
from mannerly.export.source_rows import SourceRows
from mannerly.job import Source
from mannerly.store import Database, pages, readers
from mannerly.store.jobs import StoredJob
from mannerly.store.pages import StoredPage
from mannerly.store.readers import Difference

_ROW_KEYS = {"name", "kind", "start", "urls", "exclude", "extract", "text", "follow"}
"""The keys of a source that decide what its rows are."""
_Row = Version[tuple[int, Row]]
"""With its task's id."""


class Changes(Rows):
    """Iterate it, and call `advance` once the output is whole."""

    def __init__(self, db: Database, stored: StoredJob, reader: str, **options: Any) -> None:
        super().__init__(db, stored, **options)
        self._reader = readers.find(db, stored.id, reader)
        self._had = {int(source_id): rules for source_id, rules in json.loads(self._reader.rules).items()}
        self._rules = {
            source_id: {
                "text": [self.text, self._links, self._chunks],
                "source": entry.source.model_dump(mode="json", include=_ROW_KEYS, exclude_none=True),
            }
            for source_id, entry in stored.sources.items()
        }
        self._given: dict[int, list[Difference]] = {}

    @property
    def has_changes(self) -> bool:
        return True

    def advance(self) -> None:
        readers.advance(self.db, self.stored.id, self._reader, json.dumps(self._rules), self._given)

    def found(self) -> Iterator[Row]:
        for source_id in {**self._had, **self._rules}:
            yield from self._of_source(source_id)

    def _of_source(self, source_id: int) -> Iterator[Row]:
        """Drops come first, since after an edit of the job a row may be dropped and added under one name."""
        maker = self.sources.get(source_id) or self._earlier_maker(source_id)
        changed = self._given[source_id] = self._pages_to_compare(source_id, maker)
        erased = [one for one in changed if one.had and one.is_erased]
        for one in erased:
            if (earlier := self._earlier_maker(source_id)).wants(one.url):
                blank = dict.fromkeys(earlier.sample_row())
                yield with_change(blank | {"url": one.url, "source": earlier.source.name}, Change.DROPPED)
        if maker.listings:
            changed = self._given[source_id] = self._with_digests(source_id, changed)
        # The reader may have got a key's row from an erased page, so another page's copy is sent again.
        is_unsure = bool(erased and maker.key)

        def before() -> Iterator[_Row]:
            return (
                one._replace(content=b"") if is_unsure else one for one in self._before(source_id, changed)
            )

        has_old = any(one.had and not one.is_erased for one in changed)
        for takes_drops in (True, False) if has_old else (False,):
            for change, (task_id, row) in differences(before, self._after(source_id, changed)):
                if (change is Change.DROPPED) == takes_drops:
                    self._hold(maker, task_id, row)
                    yield with_change(row, change)

    def _pages_to_compare(self, source_id: int, maker: SourceRows) -> list[Difference]:
        had, now = self._had.get(source_id), self._rules.get(source_id)
        find = partial(readers.differences, self.db, self._reader, source_id, is_active=bool(now))
        if maker.listings or (had and now and _without_starts(had) != _without_starts(now)):
            return find(every=True)
        changed = find(every=False)
        may_have_moved = changed and had and not maker.is_by_page
        return find(every=True) if may_have_moved else changed

    def _with_digests(self, source_id: int, changed: list[Difference]) -> list[Difference]:
        digests: dict[int, bytes] = {}
        for version in self._after(source_id, changed):
            task_id = version.thing[0]
            digests[task_id] = fingerprint(digests.get(task_id), version.content)
        return [one._replace(digest=digests.get(one.task_id)) for one in changed]

    def _before(self, source_id: int, changed: list[Difference]) -> Iterator[_Row]:
        old = {one.task_id: one.had for one in changed if one.had and not one.is_erased}

        def read(task_ids: list[int]) -> Iterator[StoredPage]:
            return pages.of_captures(self.db, [old[one] for one in task_ids if one in old], with_bodies=True)

        if old:
            self._join(source_id, maker := self._earlier_maker(source_id), read)
            yield from self._versions_of(
                maker, [*old.values()], {one.task_id: one.had_digest for one in changed}
            )

    def _after(self, source_id: int, changed: list[Difference]) -> Iterator[_Row]:
        if new := [one.has for one in changed if one.has]:
            self._read_listings(source_id, maker := self._maker(self.sources[source_id].source), None)
            self.sources[source_id].listings = maker.listings
            yield from self._versions_of(maker, new, {one.task_id: one.digest for one in changed})

    def _earlier_maker(self, source_id: int) -> SourceRows:
        rules = self._had[source_id]
        text, links, chunks = rules["text"]
        return SourceRows(
            Source.model_validate(rules["source"]), text, self._extract, links=links, chunks=chunks
        )

    def _versions_of(
        self, maker: SourceRows, capture_ids: list[int], digests: dict[int, bytes | None]
    ) -> Iterator[_Row]:
        """A row that moves to another URL counts as changed, since readers drop erased rows by URL."""
        for one in self._versions(
            maker, pages.of_captures(self.db, capture_ids, with_bodies=maker.needs_bodies)
        ):
            task_id, row = one.thing
            yield one._replace(content=fingerprint(digests[task_id] or one.content, row["url"]))


def _without_starts(rules: dict[str, Any]) -> object:
    return rules["text"], rules["source"] | {"start": None, "urls": None}
