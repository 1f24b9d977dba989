"""Labels for a page's blocks, and the two fits that make the main-text model's weights."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy import optimize, sparse, special

from mannerly.parse.maintext.features import Array
from mannerly.parse.maintext.model import MAX_LEAVES, Evidence, Linear

GRAM = 4
FEWEST_DOMAINS = 8
"""A token that fewer sites use is one site's habit."""
PENALTY = 0.3
TREES = 120
BOOSTING = {
    "objective": "cross_entropy",
    "num_leaves": MAX_LEAVES,
    "learning_rate": 0.16,
    "extra_trees": True,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 100,
    "lambda_l2": 50,
    "max_bin": 63,
    "use_missing": False,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class Example(NamedTuple):
    domain: str
    evidence: Evidence
    labels: Array
    weights: Array


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def example(domain: str, evidence: Evidence, texts: list[str], truth: str) -> Example:
    """A block weighs as much as it can move its page's F1, but no label is worth nothing."""
    labels, sizes = _labels(list(map(words, texts)), truth), evidence.shape.sizes
    weights = (np.minimum(sizes, 1500) + 10) / (labels @ sizes + 0.1 * sizes.sum() + 500)
    return Example(domain, evidence, labels, weights)


def _labels(blocks: list[tuple[str, ...]], truth: str) -> Array:
    """The share of each block's words that stand in the true text with the words beside them."""
    wanted, lines = words(truth), {words(line) for line in truth.splitlines()}
    grams = {wanted[n : n + GRAM] for n in range(len(wanted))}
    page = tuple(word for block in blocks for word in block)
    covered = np.zeros(len(page))
    for n in range(len(page)):
        if page[n : n + GRAM] in grams:
            covered[n : n + GRAM] = 1
    parts = np.split(covered, np.cumsum([len(block) for block in blocks])[:-1])
    shares = np.array([part.sum() / max(1, len(part)) for part in parts])
    labels = np.maximum(shares, [bool(block) and block in lines for block in blocks])

    # Of a block that the page has more often than the true text, the copies amid true text count.
    support = shares + np.convolve(shares, np.ones(5))[2:-2]
    copies = defaultdict(list)
    for n in np.flatnonzero(labels > 0.5):
        copies[blocks[n]].append(n)
    whole = f" {'  '.join(wanted)} "
    for block, places in copies.items():
        if len(places) > 1:
            allowed = max(1, whole.count(f" {'  '.join(block)} "))
            labels[sorted(places, key=lambda n: -support[n])[allowed:]] = 0
    return labels


def fit_linear(examples: list[Example]) -> Linear:
    """Logistic regression over the columns, the names round each block, and its first words."""
    columns = list(examples[0].evidence.columns)
    dense = np.hstack([np.array(list(one.evidence.columns.values()), np.float32) for one in examples]).T
    mean, spread = dense.mean(axis=0), dense.std(axis=0) + 1e-6
    dense = (dense - mean) / spread / 4
    names, by_box = _bags([(one.domain, one.evidence.names) for one in examples])
    first_words, by_block = _bags([(one.domain, one.evidence.words) for one in examples])
    headings, by_heading = _bags([(one.domain, _headings(one.evidence)) for one in examples])
    by_block = sparse.hstack([by_block, by_heading], "csr")
    around = sparse.block_diag([_around(one.evidence) for one in examples], "csr")
    labels = np.concatenate([one.labels for one in examples])
    weights = np.concatenate([one.weights for one in examples])
    cuts = np.cumsum([1, len(columns), len(names)])

    def loss(vector: Array) -> tuple[float, Array]:
        bias, of_columns, of_names, of_words = np.split(vector, cuts)
        scores = (
            bias + dense @ of_columns.astype(np.float32) + around @ (by_box @ of_names) + by_block @ of_words
        )
        errors = weights * (special.expit(scores) - labels)
        slopes = [
            [errors.sum()],
            errors.astype(np.float32) @ dense,
            errors @ around @ by_box,
            errors @ by_block,
        ]
        cost = weights @ (np.logaddexp(0, scores) - labels * scores) + PENALTY * vector @ vector / 2
        return cost, np.concatenate(slopes) + PENALTY * vector

    start = np.zeros(cuts[-1] + len(first_words) + len(headings))
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x
    bias, of_columns, of_names, of_words = np.split(best, cuts)
    of_columns = of_columns / spread / 4
    return Linear(
        round(float(bias[0] - of_columns @ mean), 4),
        _named(columns, of_columns, 4),
        _named(names, of_names, 2),
        _named(first_words, of_words[: len(first_words)], 2),
        _named(headings, of_words[len(first_words) :], 2),
    )


def fit_trees(examples: list[Example], extended: list[dict[str, Array]]) -> dict[str, Any]:
    """`extended` must come from linear fits that did not see the page, or the trees trust them too much."""
    values = np.hstack([np.array(list(columns.values()), np.float32) for columns in extended]).T
    weights = np.concatenate([one.weights for one in examples])
    data = lightgbm.Dataset(
        values, np.concatenate([one.labels for one in examples]), weight=weights / weights.mean()
    )
    trees = lightgbm.train(BOOSTING, data, TREES).dump_model()["tree_info"]
    return {"columns": list(extended[0]), "trees": [_flattened(tree["tree_structure"]) for tree in trees]}


def _flattened(root: dict[str, Any]) -> dict[str, list[Any]]:
    tree: dict[str, list[Any]] = {"splits": [], "thresholds": [], "left": [], "leaves": []}

    def leaves_under(node: dict[str, Any]) -> int:
        if "leaf_value" in node:
            tree["leaves"].append(round(node["leaf_value"], 4))
            return 1 << len(tree["leaves"]) - 1
        left = leaves_under(node["left_child"])
        tree["splits"].append(node["split_feature"])
        tree["thresholds"].append(round(node["threshold"], 5))
        tree["left"].append(left)
        return left | leaves_under(node["right_child"])

    leaves_under(root)
    return tree


def _bags(pages: list[tuple[str, list[Any]]]) -> tuple[list[str], sparse.csr_array]:
    """The tokens that enough sites use, and a row for each bag of tokens."""
    uses = {(domain, token) for domain, bags in pages for token in set().union(*bags)}
    tokens = sorted(
        token for token, count in Counter(token for _, token in uses).items() if count >= FEWEST_DOMAINS
    )
    index = {token: n for n, token in enumerate(tokens)}
    bags = [bag for _, bags in pages for bag in bags]
    rows = [[index[token] for token in bag if token in index] for bag in bags]
    counts = [len(row) for row in rows]
    values = np.repeat([max(1, len(bag)) ** -0.5 for bag in bags], counts)
    parts = values, [n for row in rows for n in row], np.cumsum([0, *counts])
    return tokens, sparse.csr_array(parts, shape=(len(bags), len(tokens)))


def _headings(evidence: Evidence) -> list[list[str]]:
    return [evidence.words[n] for n in evidence.shape.sections]


def _around(evidence: Evidence) -> sparse.csr_array:
    """A row for each block, with a one for each box round it whose names count."""
    shape = evidence.shape
    places = np.arange(len(shape.sizes))[:, None]
    return sparse.csr_array((shape.starts <= places) & (places < shape.ends) & shape.telling, dtype=float)


def _named(names: Iterable[str], values: Array, digits: int) -> dict[str, float]:
    return {
        name: rounded
        for name, value in zip(names, values, strict=True)
        if (rounded := round(float(value), digits))
    }
