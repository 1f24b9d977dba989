"""How good the main text is and what it costs, beside trafilatura and Resiliparse.

python benchmarks/main_text.py articles FOLDER   # each NAME.html has its true text in NAME.txt
python benchmarks/main_text.py docs FOLDER       # a Sphinx site: do listings and tables survive?
python benchmarks/main_text.py pages FILE        # the pages that training/main_text.py takes

Mannerly's F1 on pages that it was fitted on is no result, so `pages` gives F1 only for the others.
"""

import argparse
import json
import lzma
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from statistics import mean

import trafilatura
from markdown_it import MarkdownIt
from resiliparse.extract.html2text import extract_plain_text
from rig.meter import MANNERLY, cost
from rig.output import scratch
from selectolax.lexbor import LexborHTMLParser
from warcio import StatusAndHeaders, WARCWriter

from mannerly.parse import maintext
from mannerly.parse.html import Page

Extractor = Callable[[str, str, bool], str]
"""Takes the HTML, its URL, and whether Markdown is wanted."""

SHINGLE = 4
TOKEN = re.compile(r"[\u0e00-\u109f\u3040-\u9fff]|[^\W\u0e00-\u109f\u3040-\u9fff]+")
URL = "http://example.org/"


def ours(html: str, url: str, markdown: bool) -> str:
    return maintext.extract(Page(html.encode(), url, "text/html; charset=utf-8"), markdown=markdown).text


def of_trafilatura(html: str, url: str, markdown: bool) -> str:
    form = "markdown" if markdown else "txt"
    return trafilatura.extract(html, url=url, include_comments=False, output_format=form) or ""


def of_resiliparse(html: str, url: str, markdown: bool) -> str:
    return extract_plain_text(html, main_content=True)


EXTRACTORS: dict[str, Extractor] = {
    "mannerly": ours,
    "trafilatura": of_trafilatura,
    "resiliparse": of_resiliparse,
}


def load(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")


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
        precision_and_recall(extract(load(file), URL, False), load(file.with_suffix(".txt")))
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
    for html in map(load, files):
        rendered = LexborHTMLParser(renderer.render(extract(html, URL, True)))
        for parts in (listings, tables):
            theirs = parts(LexborHTMLParser(html), "[role=main]")
            wanted[parts.__name__] += theirs.total()
            intact[parts.__name__] += (theirs & parts(rendered, "body")).total()
    return f"{len(files)} pages, " + ", ".join(f"{intact[name]} of {wanted[name]} {name}" for name in wanted)


def word_f1(text: str, truth: str) -> float:
    found, wanted = (Counter(re.findall(r"\w+", one.lower())) for one in (text, truth))
    return 2 * (found & wanted).total() / (found.total() + wanted.total()) if found or wanted else 1.0


def cases(file: Path) -> Iterator[dict]:
    with (lzma.open if file.suffix == ".xz" else open)(file, "rb") as lines:
        yield from map(json.loads, lines)


def export_seconds(file: Path) -> float:
    """The CPU time of `export --text`, with its start and the reading of the store, on one core."""
    headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=utf-8")], "HTTP/1.1")
    with scratch() as folder:
        with (folder / "pages.warc").open("wb") as archive:
            writer = WARCWriter(archive, gzip=False)
            for case in cases(file):
                body = BytesIO(case["html"].encode())
                writer.write_record(
                    writer.create_warc_record(case["url"], "response", body, http_headers=headers)
                )
        cost(*MANNERLY, "crawl", "pages.warc", folder=folder)
        spent = cost(
            *MANNERLY, "export", "--text", "plain", "--workers", 1, "-o", "rows.jsonl", folder=folder
        )
        if spent.code:
            raise SystemExit((folder / "output.log").read_text()[-3000:])
    return spent.cpu


def pages(file: Path) -> None:
    """The extractors take turns at each page, so a busy moment costs them alike."""
    seconds = dict.fromkeys(EXTRACTORS, 0.0)
    scores: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in EXTRACTORS}
    for case in cases(file):
        for name, extract in EXTRACTORS.items():
            started = time.thread_time()
            text = extract(case["html"], case["url"], False)
            seconds[name] += time.thread_time() - started
            score = word_f1(text, case["text"] or "")
            scores[name][case["kind"]].append(score)
            scores[name]["ALL"].append(score)
    export = export_seconds(file)
    print(f"A whole export takes {export / seconds['trafilatura']:.2f} of trafilatura's CPU time.")
    for name, kinds in scores.items():
        shown = [f"{kind} {mean(values):.3f}" for kind, values in sorted(kinds.items()) if name != "mannerly"]
        print(f"{name:12} {seconds[name] * 1000 / len(kinds['ALL']):5.1f} ms a page", *shown, sep="  ")


def main() -> None:
    measures = {"articles": articles, "docs": docs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=[*measures, "pages"])
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    if arguments.measure == "pages":
        pages(arguments.path)
        return
    for name, extract in EXTRACTORS.items():
        if arguments.measure == "articles" or name != "resiliparse":  # it writes no Markdown
            print(f"{name:12} {measures[arguments.measure](arguments.path, extract)}", flush=True)


if __name__ == "__main__":
    main()
