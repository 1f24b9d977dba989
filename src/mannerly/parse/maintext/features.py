"""What the model knows of each block. Training and use share this code, so a change here needs a new fit.

A box holds a run of blocks, so a sum over a box, or over the boxes round a block, is a difference of
running totals. No cost here grows with the depth of the page.
"""

import re
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from mannerly.parse.maintext import tokens
from mannerly.parse.maintext.blocks import Block, Layout, Listing, level
from mannerly.parse.maintext.declared import Declared, types

Array = NDArray[Any]
Columns = dict[str, Array]

ANCESTORS = 4
WHOLE_PAGE = 0.97
"""The names of a box that holds more of the text tell no block from another."""

_TAGS = ("p", "li", "div", "figcaption")
_AROUND = ("article", "main", "section", "aside", "header", "form", "ul", "ol", "figure")
_TAG_BITS = {tag: 1 << n for n, tag in enumerate((*_TAGS, *_AROUND))}
_PAGE_SHARES = ("threads", "goods", "cards", "comments", "listing", "price")
_TYPES = {
    "article": ("article", "blogposting"),
    "product": ("product",),
    "list": ("itemlist", "collectionpage"),
    "thread": ("discussion", "qapage"),
}
_WIDE = re.compile("[\u2e80-\ud7ff]+")
_STOPS = frozenset('.!?。！？।؟"”')


class Shape:
    """The boxes of a page with some text, as arrays."""

    def __init__(self, layout: Layout) -> None:
        blocks, boxes = layout.blocks, layout.boxes
        self.sizes = np.array([_size(block.text) for block in blocks], float)
        self.starts = np.array([box.start for box in boxes])
        self.ends = np.array([box.end for box in boxes])
        self.owners = np.array([block.box.index for block in blocks])
        self.box_sizes = self.inside(self.sizes)
        self.telling = self.box_sizes < WHOLE_PAGE * self.box_sizes[0]
        self.counts = self.ends - self.starts
        parents = np.array([box.parent.index if box.parent else 0 for box in boxes])
        # Wrappers that hold the same blocks follow each other in the list, and count as the first of them.
        is_first = self.counts != self.counts[parents]
        parents = parents[np.maximum.accumulate(np.arange(len(boxes)) * is_first)]
        self.ancestors = [np.where(self.counts[self.owners] > 1, self.owners, parents[self.owners])]
        while len(self.ancestors) < ANCESTORS:
            self.ancestors.append(parents[self.ancestors[-1]])
        self.levels = np.array([level(block) for block in blocks])
        self.sections = np.maximum.accumulate(np.arange(len(blocks)) * (self.levels > 0))
        """For each block, the index of the last heading up to it."""
        kin: dict[tuple[str, str, str], int] = {}
        keys = (
            (box.tag, box.names, box.parent.names if box.parent else "") for box in (b.box for b in blocks)
        )
        self.kin = np.array([kin.setdefault(key, len(kin)) for key in keys])
        """The same for blocks that are marked up alike."""

    def inside(self, by_block: Array) -> Array:
        """For each box, the sum over its blocks."""
        totals = _totals(by_block)
        return np.asarray(totals[self.ends] - totals[self.starts])

    def around(self, by_box: Array) -> Array:
        """For each block, the sum over the boxes round it."""
        count = len(self.sizes) + 1
        changes = np.bincount(self.starts, by_box, count) - np.bincount(self.ends, by_box, count)
        return np.asarray(changes.cumsum()[:-1])

    def among_kin(self, by_block: Array) -> Array:
        return np.asarray(np.bincount(self.kin, by_block)[self.kin])

    def innermost(self, by_block: Array, share: float) -> tuple[int, int]:
        """The range of the smallest box that holds this share, over a half, of the sum."""
        held = self.inside(by_block)
        box = np.flatnonzero(held >= share * held[0])[-1]
        return int(self.starts[box]), int(self.ends[box])


def describe(
    layout: Layout, shape: Shape, declared: Declared, words: list[list[str]], kinds: list[int]
) -> Columns:
    """Each block by itself, and by its place in the page."""
    sizes = shape.sizes
    columns = _of_text(layout.blocks, declared.title, words) | _of_markup(layout, shape, kinds)
    linked = sizes * columns["links"]
    prose = np.maximum(sizes - linked - 40, 0) + 0.01
    columns |= {"size": np.log(sizes), "place": _place(np.ones(len(sizes))), "prose_before": _place(prose)}
    box_prose, box_links = shape.inside(prose), shape.inside(linked) / shape.box_sizes
    box_topic = shape.inside(columns["on_topic"])
    for n, boxes in enumerate(shape.ancestors):
        count = shape.counts[boxes]
        columns[f"prose_{n}"] = box_prose[boxes] / box_prose[0]
        columns[f"links_{n}"] = box_links[boxes]
        columns[f"topic_{n}"] = box_topic[boxes] / count
        columns[f"count_{n}"] = np.log(count)
        columns[f"size_{n}"] = np.log(shape.box_sizes[boxes] / count)
    columns["kin_count"] = np.log(shape.among_kin(np.ones(len(sizes))))
    columns["kin_prose"] = shape.among_kin(prose) / box_prose[0]
    columns |= _nearness("prose", prose, shape) | _of_headline(columns, shape)
    whole = {"prose": np.log(box_prose[0] + 1)}
    whole |= {name: columns[name] @ sizes / shape.box_sizes[0] for name in _PAGE_SHARES} | _of_page(declared)
    rows = np.array(list(whole.values()), float)[:, None].repeat(len(sizes), axis=1)
    return columns | {f"page_{name}": row for name, row in zip(whole, rows, strict=True)}


def context(first: Array, shape: Shape, columns: Columns) -> Columns:
    """How the blocks near each one fared, where `first` is a first guess at each block's chance."""
    sizes = shape.sizes
    likely = first * sizes + 0.01
    box_likely, box_chances = shape.inside(likely), shape.inside(first) / shape.counts
    found = {"first": first, "likely_before": _place(likely)}
    for n, boxes in enumerate(shape.ancestors):
        found[f"first_{n}"] = box_likely[boxes] / shape.box_sizes[boxes]
        found[f"chance_{n}"] = box_chances[boxes]
        found[f"likely_{n}"] = box_likely[boxes] / box_likely[0]
    for step in (-2, -1, 1, 2):
        found[f"first{step:+}"] = _shifted(first, step)
    for step in (-1, 1):
        found |= {f"{name}{step:+}": _shifted(columns[name], step) for name in ("size", "links", "heading")}
    for step in (-5, 5):
        found[f"window{step:+}"] = _window(likely, step) / (_window(sizes, step) + 1)
    found["kin_first"] = shape.among_kin(likely) / shape.among_kin(sizes)
    sections = shape.sections
    found["section_first"] = (np.bincount(sections, likely) / (np.bincount(sections, sizes) + 1))[sections]
    found["section_heading"] = first[sections]
    found["section_level"] = columns["heading"][sections]
    found["page_likely"] = np.full(len(sizes), np.log(box_likely[0]))
    found["page_first"] = np.full(len(sizes), box_likely[0] / shape.box_sizes[0])
    return found | _nearness("likely", likely, shape)


def _of_page(declared: Declared) -> dict[str, float]:
    """What kind of page it says that it is."""
    said = " ".join([*declared.metas.get("og:type", []), *chain(*map(types, declared.items))]).lower()
    steps = [step for step in urlsplit(declared.url).path.split("/") if step]
    return {f"says_{kind}": any(word in said for word in words) for kind, words in _TYPES.items()} | {
        "steps": min(len(steps), 4),
        "slug": min(steps[-1].count("-"), 8) if steps else 0,
    }


def _of_text(blocks: list[Block], title: str, words: list[list[str]]) -> Columns:
    texts = [block.text for block in blocks]
    firsts: dict[str, int] = {}
    originals = np.array([firsts.setdefault(text, n) for n, text in enumerate(texts)])
    topic = {word for word in tokens.words(title).split() if len(word) > 3}
    return {
        "links": np.minimum(np.array([block.linked / len(block.text) for block in blocks]), 1),
        "listing": np.array([isinstance(block, Listing) for block in blocks]),
        "stop": np.array([text[-1] in _STOPS for text in texts]),
        "price": np.array(
            [len(text) < 200 and ("$" in text or "€" in text or "£" in text) for text in texts]
        ),
        "copies": np.minimum(np.bincount(originals)[originals], 10),
        "repeat": originals != np.arange(len(texts)),
        "on_topic": np.array([len(topic.intersection(opening)) for opening in words]),
    }


def _of_markup(layout: Layout, shape: Shape, kinds: list[int]) -> Columns:
    tags = _bits([_TAG_BITS.get(box.tag, 0) for box in layout.boxes], len(_TAG_BITS))
    rows = np.vstack([tags[len(_TAGS) :], _bits(kinds, len(tokens.KINDS)) * shape.telling])
    names = [*(f"in_{tag}" for tag in _AROUND), *tokens.KINDS]
    columns = dict.fromkeys(names, np.zeros(len(shape.sizes)))
    columns |= {names[n]: np.minimum(shape.around(rows[n]), 2) for n in np.flatnonzero(rows.any(axis=1))}
    columns |= {f"is_{tag}": row[shape.owners] for tag, row in zip(_TAGS, tags, strict=False)}
    return columns | {"depth": np.log(shape.around(shape.telling) + 1), "heading": shape.levels}


def _bits(values: list[int], count: int) -> Array:
    return np.asarray(np.array(values) >> np.arange(count)[:, None] & 1)


def _of_headline(columns: Columns, shape: Shape) -> Columns:
    levels = shape.levels
    headline = int(np.argmax(3 * (levels == 1) + np.minimum(columns["on_topic"], 4) * (levels > 0)))
    distance = np.arange(len(levels)) - headline
    shared = shape.around((shape.starts <= headline) & (headline < shape.ends))
    return {
        "from_headline": np.sign(distance) * np.log1p(abs(distance)),
        "with_headline": shared / shared.max(),
    }


def _nearness(name: str, by_block: Array, shape: Shape) -> Columns:
    """Where each block stands to the boxes that hold most of something."""
    places = np.arange(len(by_block))
    columns = {}
    for share in (0.55, 0.8):
        start, end = shape.innermost(by_block, share)
        columns[f"in_{name}_{share}"] = (start <= places) & (places < end)
    held = shape.inside(by_block)
    shared = shape.around(held >= 0.3 * held[0])
    return columns | {f"near_{name}": shared / shared.max(), f"far_{name}": np.log1p(shared.max() - shared)}


def _size(text: str) -> int:
    """In letters of an alphabet. A character of Chinese, Japanese or Korean says about as much as three."""
    return len(text) if text.isascii() else len(text) + 2 * sum(map(len, _WIDE.findall(text)))


def _totals(values: Array) -> Array:
    """The sum before each place, and the whole sum."""
    totals = np.zeros(len(values) + 1)
    values.cumsum(out=totals[1:])
    return totals


def _place(values: Array) -> Array:
    return np.asarray((values.cumsum() - values / 2) / values.sum())


def _shifted(values: Array, step: int) -> Array:
    padding = np.zeros(abs(step))
    return np.concatenate([values, padding])[step:] if step > 0 else np.concatenate([padding, values])[:step]


def _window(values: Array, step: int) -> Array:
    """The sum over so many blocks after each, or before it."""
    totals, places = _totals(values), np.arange(len(values)) + (step > 0)
    return np.asarray(abs(totals[np.minimum(np.maximum(places + step, 0), len(values))] - totals[places]))
