"""The fields that a row takes `from` the listing that leads to its page.

They are read from the stored listings at each export, like any field. So they survive a kill, follow a
listing that has changed, and cost no request when a selector is fixed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mannerly.job import Source
from mannerly.parse.field_rule import FieldRule
from mannerly.parse.fields import Content, Reading, Value, whole_of
from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument
from mannerly.rules import followed
from mannerly.rules.followed import Followed
from mannerly.rules.params import Params
from mannerly.rules.redirects import MAX_HOPS
from mannerly.rules.scope import url_patterns
from mannerly.rules.tasks import ListingPlace, task_key

_NO_POSITION: Value = None, "an earlier page of its listing is not stored"


class Joined(NamedTuple):
    task_id: int
    """The listing's."""
    values: tuple[Value, ...]
    """For each rule."""


class Listings:
    """Of two listings that lead to one page, the one that is read first counts."""

    def __init__(self, source: Source, rules: Sequence[FieldRule]) -> None:
        self._source, self._rules = source, rules
        self._with_params = Params(source).add_to
        match = source.extract.match if source.extract else ()
        self._matches = url_patterns(match) if match else None
        self._joined: dict[bytes, Joined] = {}
        self._redirects: dict[bytes, str] = {}
        self._heads: dict[bytes, bytes] = {}
        """For each later page of a listing, its first."""
        self._items_before: dict[tuple[str, int], int] = {}
        """By a listing's head and page."""

    def redirect(self, url: str, target: str) -> None:
        self._redirects[key := task_key(url)] = target
        if key in self._joined:
            self._joined.setdefault(task_key(target), self._joined[key])

    def expect(self, place: ListingPlace) -> None:
        """Note a later page of a listing, so that a link to it is not taken for an item."""
        if place.page > 1:
            self._heads[task_key(place.url)] = task_key(self._end_of(place.head))

    def in_order(self, places: Sequence[ListingPlace]) -> list[ListingPlace]:
        """Page by page, and last the items' own pages, whose "related items" `follow` may match too."""
        paged = {place.head for place in places if place.page > 1}

        def rank(place: ListingPlace) -> tuple[bool, int, int]:
            is_item = bool(self._matches and self._matches(place.url)) and place.head not in paged
            return is_item, place.page, place.task_id

        return sorted(places, key=rank)

    def read(self, place: ListingPlace, content: Content) -> None:
        found = self._followed(place.url, content)
        whole, items = Reading(content, [whole_of(content)]), Reading(content, [one.item for one in found])
        shared = {rule.name: whole.value(rule, 0) for rule in self._rules if rule.origin == "listing"}
        shared |= {rule.name: (place.page, None) for rule in self._rules if rule.origin == "page"}
        before = self._items_before.get((place.head, place.page), 0 if place.page == 1 else None)
        head = task_key(self._end_of(place.head))
        seen, count = {head, task_key(place.url)}, 0
        for number, one in enumerate(found):
            ends = {task_key(end): end for end in map(self._end_of, map(self._with_params, one.urls))}
            fresh = {
                key: end for key, end in ends.items() if key not in seen and self._heads.get(key) != head
            }
            seen.update(fresh)
            count += any(self._matches is None or self._matches(end) for end in fresh.values())
            if any(key not in self._joined for key in fresh):
                position = _NO_POSITION if before is None else (before + count, None)
                values = tuple(
                    items.value(rule, number) if rule.origin == "item" else shared.get(rule.name, position)
                    for rule in self._rules
                )
                for key in fresh:
                    self._joined.setdefault(key, Joined(place.task_id, values))
        if before is not None:
            self._items_before[place.head, place.page + 1] = before + count

    def of(self, url: str) -> Joined | None:
        """The later pages of an item, such as its reviews, have what its first has."""
        key = task_key(url)
        return self._joined.get(self._heads.get(key, key)) or self._joined.get(key)

    def values_of(self, url: str) -> dict[str, Value]:
        joined = self.of(url)
        return (
            {rule.name: value for rule, value in zip(self._rules, joined.values, strict=True)}
            if joined
            else {}
        )

    def _followed(self, url: str, content: Content) -> list[Followed]:
        if isinstance(content, JsonDocument):
            return list(followed.in_answer(content, url, self._source.follow_items))
        if not isinstance(content, Page):
            return []
        found = list(followed.in_page(content, self._source.follow_selectors or ["a, area"]))
        if len(found) == 1:  # `follow` names the whole list, so its links are the items
            return [Followed(found[0].item, [link]) for link in found[0].urls]
        return found

    def _end_of(self, url: str) -> str:
        for _ in range(MAX_HOPS if self._redirects else 0):
            if (target := self._redirects.get(task_key(url))) is None:
                break
            url = self._with_params(target)
        return url
