"""What a reader has not had yet: the difference between its pages' rows, as they were made, and today's."""

import json
from collections.abc import Iterator
from typing import Any

from mannerly.export.rows import Rows, marked
from mannerly.export.source_rows import Change, Row, SourceRows, Version, differences
from mannerly.job import Source
from mannerly.store import Database, pages, readers
from mannerly.store.jobs import StoredJob
from mannerly.store.pages import StoredPage
from mannerly.store.readers import Difference

_OF_ROWS = {"name", "kind", "start", "urls", "exclude", "extract", "text", "follow"}


class Changes(Rows):
    """Iterate it, and call `advance` once the output is whole."""

    def __init__(self, db: Database, stored: StoredJob, reader: str, **options: Any) -> None:
        super().__init__(db, stored, **options)
        self._reader = readers.find(db, stored.id, reader)
        self._had = {int(source_id): rules for source_id, rules in json.loads(self._reader.rules).items()}
        self._rules = {
            source_id: {
                "text": [self.text, self._links, self._chunks],
                "source": entry.source.model_dump(mode="json", include=_OF_ROWS, exclude_none=True),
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
        had, now = self._had.get(source_id), self._rules.get(source_id)
        maker = self.sources.get(source_id) or self._earlier_maker(source_id)
        is_alike = not (had and now) or _without_starts(had) == _without_starts(now)
        changed = readers.differences(
            self.db, self._reader, source_id, is_active=bool(now), every=not is_alike
        )
        if changed and had and is_alike and not maker.is_by_page:  # a row may have moved to or from any page
            changed = readers.differences(self.db, self._reader, source_id, is_active=bool(now), every=True)
        self._given[source_id] = changed
        for one in (one for one in changed if one.had and one.is_erased):
            if (earlier := self._earlier_maker(source_id)).wants(one.url):
                blank = dict.fromkeys(earlier.specimen())
                yield marked(blank | {"url": one.url, "source": earlier.source.name}, Change.DROPPED)
        old = {one.task_id: one.had for one in changed if one.had and not one.is_erased}

        def read(task_ids: list[int]) -> Iterator[StoredPage]:
            return pages.of_captures(self.db, [old[one] for one in task_ids if one in old], with_bodies=True)

        def before() -> Iterator[Version[tuple[int, Row]]]:
            if old:
                self._join(source_id, earlier := self._earlier_maker(source_id), read)
                yield from self._versions_of(earlier, [*old.values()])

        if changed:
            self._read_listings(source_id, maker, None)
        after = self._versions_of(maker, [one.has for one in changed if one.has])
        for change, (task_id, row) in differences(before, after):
            self._hold(maker, task_id, row)
            yield marked(row, change)

    def _earlier_maker(self, source_id: int) -> SourceRows:
        rules = self._had[source_id]
        text, links, chunks = rules["text"]
        return SourceRows(
            Source.model_validate(rules["source"]), text, self._extract, links=links, chunks=chunks
        )

    def _versions_of(self, maker: SourceRows, capture_ids: list[int]) -> Iterator[Version[tuple[int, Row]]]:
        return self._versions(maker, pages.of_captures(self.db, capture_ids, with_bodies=maker.needs_bodies))


def _without_starts(rules: dict[str, Any]) -> object:
    return rules["text"], rules["source"] | {"start": None, "urls": None}
