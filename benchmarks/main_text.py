"""How good the main text is, beside trafilatura's.

python benchmarks/main_text.py articles FOLDER   # each NAME.html has its true text in NAME.txt
python benchmarks/main_text.py docs FOLDER       # a Sphinx site: do listings and tables survive?
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import trafilatura
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from mannerly.parse.html import Page
from mannerly.parse.maintext import main_text

Extractor = Callable[[Page, bool], str]

SHINGLE = 4
TOKEN = re.compile(r"[\u0e00-\u109f\u3040-\u9fff]|[^\W\u0e00-\u109f\u3040-\u9fff]+")
EXTRACTORS: dict[str, Extractor] = {
    "mannerly": lambda page, markdown: main_text(page, markdown=markdown),
    "trafilatura": lambda page, markdown: (
        trafilatura.extract(
            page.tree.html, include_comments=False, output_format="markdown" if markdown else "txt"
        )
        or ""
    ),
}


def load(file: Path) -> Page:
    return Page(file.read_bytes(), "http://example.org/", "text/html; charset=utf-8")


def shingles(text: str) -> Counter[tuple[str, ...]]:
    tokens = TOKEN.findall(text)
    return Counter(tuple(tokens[n : n + SHINGLE]) for n in range(max(1, len(tokens) - SHINGLE + 1)))


def precision_and_recall(text: str, truth: str) -> tuple[float, float]:
    found, wanted = shingles(text), shingles(truth)
    right = (found & wanted).total()
    return right / found.total(), right / wanted.total()


def articles(folder: Path, extract: Extractor) -> str:
    """Precision and recall over shingles of four words, averaged over pages, and their F1."""
    scores = [
        precision_and_recall(extract(load(file), False), file.with_suffix(".txt").read_text(encoding="utf-8"))
        for file in sorted(folder.glob("*.html"))
        if file.with_suffix(".txt").exists()
    ]
    if not scores:
        raise SystemExit(f"{folder} has no NAME.html with a NAME.txt beside it.")
    precision, recall = map(mean, zip(*scores, strict=True))
    f1 = 2 * precision * recall / (precision + recall)
    return f"{len(scores)} pages, F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}"


def listings(tree: LexborHTMLParser, within: str) -> Counter[str]:
    return Counter(pre.text().replace("\xa0", " ").lstrip("\n").rstrip() for pre in tree.css(f"{within} pre"))


def tables(tree: LexborHTMLParser, within: str) -> Counter[str]:
    """Each table as the letters and digits of its cells, row by row."""
    found = Counter[str]()
    for table in tree.css(f"{within} table:not(.hlist, .highlighttable, .contentstable, .indextable)"):
        rows = ([re.sub(r"\W", "", cell.text()) for cell in row.iter()] for row in table.css("tr"))
        found["\n".join(filter(None, ("|".join(filter(None, row)) for row in rows)))] += 1
    return found


def docs(folder: Path, extract: Extractor) -> str:
    """The Markdown is rendered back to HTML by an independent parser, and compared with the page."""
    renderer = MarkdownIt("commonmark").enable("table")
    wanted, intact = Counter[str](), Counter[str]()
    files = sorted(folder.rglob("*.html"))
    for page in map(load, files):
        rendered = LexborHTMLParser(renderer.render(extract(page, True)))
        for parts in (listings, tables):
            theirs = parts(page.tree, "[role=main]")
            wanted[parts.__name__] += theirs.total()
            intact[parts.__name__] += (theirs & parts(rendered, "body")).total()
    return f"{len(files)} pages, " + ", ".join(f"{intact[name]} of {wanted[name]} {name}" for name in wanted)


def main() -> None:
    measures = {"articles": articles, "docs": docs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    for name, extract in EXTRACTORS.items():
        started = time.process_time()
        result = measures[arguments.measure](arguments.folder, extract)
        print(
            f"{name:12} {result} ({time.process_time() - started:.1f} s of CPU, scoring included)", flush=True
        )


if __name__ == "__main__":
    main()
