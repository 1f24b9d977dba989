"""The chance that each block is main text: a linear first guess, which boosted trees correct in its context.

The weights in model.json come from training/main_text.py, and docs/text-model.md describes them.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np

from mannerly.parse.maintext import features, tokens
from mannerly.parse.maintext.blocks import Layout
from mannerly.parse.maintext.declared import Declared
from mannerly.parse.maintext.features import Array, Columns, Shape

MAX_LEAVES = 16
MAX_NAMES_LENGTH = 120
BATCH = 128
"""Blocks that go through the trees at once. So few stay in the processor's cache."""


class Evidence(NamedTuple):
    """All that the model reads of a page."""

    shape: Shape
    columns: Columns
    names: list[tuple[str, ...]]
    """By box."""
    words: list[list[str]]
    """By block."""

    @classmethod
    def of(cls, layout: Layout, declared: Declared) -> Self:
        shape = Shape(layout)
        named = [tokens.names(box.tag, box.names[:MAX_NAMES_LENGTH]) for box in layout.boxes]
        words = tokens.first_words(layout.blocks)
        columns = features.describe(layout, shape, declared, words, [kinds for _, kinds in named])
        return cls(shape, columns, [names for names, _ in named], words)


@dataclass(frozen=True)
class Linear:
    bias: float
    columns: dict[str, float]
    names: dict[str, float]
    words: dict[str, float]
    headings: dict[str, float]
    """The weight of a word in the heading that a block stands under."""

    def extended(self, evidence: Evidence) -> Columns:
        """The columns, with the first guess, its parts and its context."""
        shape, columns = evidence.shape, evidence.columns
        by_box = _weighed(evidence.names, self.names) * shape.telling
        headings, under = np.unique(shape.sections, return_inverse=True)
        parts = {
            "names": shape.around(by_box),
            "names_against": shape.around(np.minimum(by_box, 0)),
            "own_names": by_box[shape.owners],
            "words": _weighed(evidence.words, self.words),
            "headings": _weighed([evidence.words[n] for n in headings], self.headings)[under],
        }
        weights = np.fromiter(self.columns.values(), float)
        score = np.einsum("c,cb", weights, np.array([columns[name] for name in self.columns]))
        score += self.bias + parts["names"] + parts["words"] + parts["headings"]
        return columns | parts | features.context(_sigmoid(score), shape, columns)


class Trees:
    """All trees at once, as in QuickScorer (Lucchese and others, 2015).

    A tree's leaves are bits, from left to right. Each split that sends a block to the right rules out the
    leaves on its left, and the first leaf that remains is the block's.
    """

    def __init__(self, columns: list[str], trees: list[dict[str, list[Any]]]) -> None:
        def table(key: str, width: int, kind: type) -> Array:
            return np.array([tree[key] + [0] * (width - len(tree[key])) for tree in trees], kind)

        self._columns = columns
        self._splits = table("splits", MAX_LEAVES - 1, np.intp).T.copy()
        self._thresholds = table("thresholds", MAX_LEAVES - 1, np.float32).T.copy()
        self._left = table("left", MAX_LEAVES - 1, np.uint16).T.copy()
        self._leaves = table("leaves", MAX_LEAVES, np.float64).ravel()
        self._offsets = np.arange(len(trees)) * MAX_LEAVES
        remaining = ~np.arange(1 << MAX_LEAVES) | 1 << MAX_LEAVES - 1
        self._first_remaining = np.log2(remaining & -remaining).astype(np.uint8)

    def chances(self, columns: Columns) -> Array:
        values = np.array([columns[name] for name in self._columns], np.float32).T.copy()
        batches = (values[at : at + BATCH] for at in range(0, len(values), BATCH))
        return _sigmoid(np.concatenate([self._scores(batch) for batch in batches]))

    def _scores(self, values: Array) -> Array:
        goes_right = values.take(self._splits, axis=1, mode="clip") > self._thresholds
        ruled_out = np.bitwise_or.reduce(goes_right * self._left, axis=1)
        return np.asarray(
            self._leaves.take(self._offsets + self._first_remaining.take(ruled_out)).sum(axis=1)
        )


class Model(NamedTuple):
    linear: Linear
    trees: Trees

    @classmethod
    def of(cls, weights: dict[str, Any]) -> Self:
        return cls(Linear(**weights["linear"]), Trees(weights["columns"], weights["trees"]))

    def chances(self, evidence: Evidence) -> Array:
        return self.trees.chances(self.linear.extended(evidence))


@cache
def shipped() -> Model:
    return Model.of(json.loads((files(__package__) / "model.json").read_bytes()))


def best_cut(chances: Array, sizes: Array) -> Array:
    """Which blocks to keep for the highest F1 that the chances lead one to expect."""
    order = np.argsort(-chances, kind="stable")
    right = np.cumsum((chances * sizes)[order])
    expected = right / (np.cumsum(sizes[order]) + right[-1])
    return np.asarray(chances >= chances[order[np.argmax(expected)]])


def _weighed(bags: list[Any], weights: dict[str, float]) -> Array:
    counts = np.fromiter(map(len, bags), np.intp)
    values = np.fromiter(map(weights.get, chain.from_iterable(bags), repeat(0.0)), float)
    sums = np.bincount(np.repeat(np.arange(len(bags)), counts), values, len(bags))
    return np.asarray(sums / np.maximum(counts, 1) ** 0.5)


def _sigmoid(scores: Array) -> Array:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)
