"""Fit the main-text model, or measure it on sites that it has not seen. It needs lightgbm.

python training/main_text.py PAGES.jsonl.xz               # writes model.json into the package
python training/main_text.py PAGES.jsonl.xz --validate    # cross-validation by domain; writes nothing

Each line of the file is a page: {"url": ..., "kind": ..., "html": ..., "text": the true text}.
docs/text-model.md says where the pages come from.
"""

import argparse
import json
import lzma
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.parse import urlsplit

from fitting import Example, example, fit_linear, fit_trees, words

from mannerly.parse.html import Page
from mannerly.parse.maintext import selection, writer
from mannerly.parse.maintext.declared import Declared
from mannerly.parse.maintext.model import Evidence, Linear, Model

FOLDS = 5
WEIGHTS = Path(__file__).parents[1] / "src/mannerly/parse/maintext/model.json"
CREDIT = "Fitted on WCXB, the Web Content Extraction Benchmark, by Murrough Foley (CC-BY-4.0)."
COUNTRY_PARTS = {"ac", "co", "com", "edu", "gov", "net", "org"}


def cases(path: Path) -> Iterator[tuple[dict[str, Any], Page]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as lines:
        for case in map(json.loads, lines):
            yield case, Page(case["html"].encode(), case["url"], "text/html; charset=utf-8")


def domain(url: str) -> str:
    """So that a site's blog and its shop fall in one fold."""
    labels = (urlsplit(url).hostname or "").split(".")
    return ".".join(labels[-3:] if len(labels) > 2 and labels[-2] in COUNTRY_PARTS else labels[-2:])


def fold(name: str) -> int:
    return zlib.crc32(name.encode()) % FOLDS


class Trainer:
    def __init__(self, path: Path) -> None:
        self._examples: list[Example] = []
        self._linear = cache(self._fit_linear)
        for case, page in cases(path):
            layout = selection.shown(page, set())
            if layout.blocks and case["text"]:
                evidence, texts = (
                    Evidence.of(layout, Declared.by(page)),
                    [block.text for block in layout.blocks],
                )
                self._examples.append(example(domain(page.url), evidence, texts, case["text"]))

    def weights(self, unseen: frozenset[int] = frozenset()) -> dict[str, Any]:
        """No part of them is fitted on the folds in `unseen`."""
        examples = self._without(unseen)
        extended = [self._linear(unseen | {fold(one.domain)}).extended(one.evidence) for one in examples]
        return {"credit": CREDIT, "linear": asdict(self._linear(unseen)), **fit_trees(examples, extended)}

    def _fit_linear(self, unseen: frozenset[int]) -> Linear:
        return fit_linear(self._without(unseen))

    def _without(self, unseen: frozenset[int]) -> list[Example]:
        return [one for one in self._examples if fold(one.domain) not in unseen]


def f1(text: str, truth: str) -> float:
    """The benchmark's own score: over lower-cased words, in any order."""
    found, wanted = Counter(words(text)), Counter(words(truth))
    return 2 * (found & wanted).total() / (found.total() + wanted.total()) if found or wanted else 1.0


def validate(path: Path, trainer: Trainer) -> None:
    """Each page goes through the whole extractor, with a model that never saw its domain."""
    models = [Model.of(trainer.weights(frozenset({unseen}))) for unseen in range(FOLDS)]
    scores = defaultdict(list)
    for case, page in cases(path):
        blocks = selection.main_blocks(page, Declared.by(page), model=models[fold(domain(page.url))])
        score = f1(writer.joined(writer.passages(blocks, markdown=False, resolve=None)), case["text"] or "")
        scores[case["kind"]].append(score)
        scores["ALL"].append(score)
    for kind, values in sorted(scores.items()):
        print(f"{kind:14} {mean(values):.4f}  {len(values):5} pages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    trainer = Trainer(arguments.pages)
    if arguments.validate:
        validate(arguments.pages, trainer)
    else:
        WEIGHTS.write_text(json.dumps(trainer.weights(), separators=(",", ":")) + "\n", encoding="ascii")
        print(f"Wrote {WEIGHTS}")


if __name__ == "__main__":
    main()
