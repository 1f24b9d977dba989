"""The dataset card: README.md, with the header that Hugging Face reads."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mannerly.corpus.contamination import BenchmarkFile
from mannerly.corpus.manifest import DATA, EXCLUDED, MANIFEST, UNKNOWN, Tally
from mannerly.corpus.outcomes import Reason
from mannerly.corpus.recipe import Recipe
from mannerly.corpus.shards import COLUMNS, LIST_COLUMNS
from mannerly.job import Job
from mannerly.text import escape_markdown, quotable
from mannerly.version import __version__

MOST_ROWS = 200
EMPTY = "This corpus is empty, and Hugging Face `datasets` cannot load a split without rows."

_REASONS = {
    Reason.TAKEDOWN: "Erased on request, or a near copy of a page that was",
    Reason.OPT_OUT: "The site rules this purpose out, or did when the page was fetched",
    Reason.LICENSE: "No accepted licence covers it",
    Reason.QUALITY: "No text, or none worth keeping",
    Reason.CONTAMINATION: "It has a benchmark's canary, or a passage of one",
    Reason.DUPLICATE: "A copy or near copy of a document",
}
_HUB_LICENSES = re.compile(
    r"cc0-1\.0|cc-by(?:-nc)?(?:-sa|-nd)?-4\.0|cc-by(?:-sa)?-3\.0|mit|apache-2\.0|bsd-[23]-clause|unknown"
)
"""The Hub refuses a card with a licence id that it does not know."""


def card(job: Job, recipe: Recipe, benchmarks: list[BenchmarkFile], built_at: str, tally: Tally) -> str:
    parts = [
        "\n".join(_header(job, recipe, tally)),
        *_opening(job, recipe, built_at, tally),
        *_sources(job, tally),
        *_licenses(recipe, tally),
        *_exclusions(recipe, benchmarks, tally),
        *_limits(recipe, tally),
    ]
    return "\n\n".join(parts) + "\n"


def _header(job: Job, recipe: Recipe, tally: Tally) -> Iterator[str]:
    """YAML, with its values written as JSON: Norwegian is "no", not false."""
    licenses = (name.lower() if _HUB_LICENSES.fullmatch(name.lower()) else "other" for name in tally.licenses)
    yield "---"
    yield f"pretty_name: {json.dumps(job.name, ensure_ascii=False)}"
    yield f"license: {json.dumps(sorted(set(licenses)))}"
    yield f"language: {json.dumps(sorted(tally.languages.keys() - {UNKNOWN}))}"
    yield "configs:\n- config_name: default\n  data_files:\n  - split: train"
    yield f"    path: {DATA}/*.{recipe.format}"
    yield "dataset_info:\n  features:"
    for name in COLUMNS:
        yield f"  - name: {name}\n    {'sequence' if name in LIST_COLUMNS else 'dtype'}: string"
    yield "---"


def _opening(job: Job, recipe: Recipe, built_at: str, tally: Tally) -> Iterator[str]:
    yield f"# {_text(job.name)}"
    yield f"The main text of web pages, as Markdown, selected for one purpose: **{recipe.purpose}**."
    facts = {
        "Documents": f"{tally.documents:,}",
        "Characters": f"{tally.characters:,}",
        "Languages": _counts(tally.languages),
        "Fetched": tally.documents and f"{tally.first_fetched} to {tally.last_fetched}",
        "Built": f"{built_at}, by Mannerly {__version__}",
        "Collected as": job.user_agent,
    }
    yield "\n".join(f"- **{name}:** {_text(value)}" for name, value in facts.items() if value)
    yield f"The documents are in `{DATA}/`. `{MANIFEST}` has each file's SHA-256."
    if not tally.documents:
        yield f"{EMPTY} The tables below say what was left out."


def _sources(job: Job, tally: Tally) -> Iterator[str]:
    yield "## Sources"
    yield _table(
        ("Source", "Kind", "Documents", "Licence, as the job gives it", "Terms", "Terms reviewed"),
        [
            (one.name, one.kind, tally.sources[one.name], one.license, one.terms, one.terms_reviewed)
            for one in job.source
        ],
    )


def _licenses(recipe: Recipe, tally: Tally) -> Iterator[str]:
    yield "## Licences and attribution"
    yield (
        "Each document keeps its own licence. To credit one, give its `title`, `url` and `license`, and say "
        "that its text was extracted from the page. `license_evidence` says where the licence was found."
    )
    yield _table(("Licence", "Documents"), tally.licenses.most_common())
    yield _table(
        ("Site", "Licence", "Documents"), [(*site, count) for site, count in tally.sites.most_common()]
    )
    yield f"Where the job gives none, a page had to declare one of: {_text(', '.join(recipe.licenses))}."
    if recipe.allow_unknown_license:
        yield (
            "**Pages of unknown licence were admitted** (`--allow-unknown-license`): "
            f"{tally.licenses[UNKNOWN]:,} of the documents. "
            "Their `license` is null, and nobody has granted their use."
        )


def _exclusions(recipe: Recipe, benchmarks: list[BenchmarkFile], tally: Tally) -> Iterator[str]:
    yield "## What was left out"
    yield f"`{EXCLUDED}` lists each page with its reason."
    rows = [(reason, tally.excluded[reason], meaning) for reason, meaning in _REASONS.items()]
    yield _table(("Reason", "Pages", "Meaning"), rows)
    yield f"Texts were taken for copies from a similarity of {recipe.similarity:g}."
    if benchmarks:
        yield "Pages were compared with these benchmarks."
        yield _table(("File", "SHA-256", "Items", "Items too short to compare"), benchmarks)
    if not recipe.quality_filters:
        yield "The quality filters were off."


def _limits(recipe: Recipe, tally: Tally) -> Iterator[str]:
    yield "## Personal data"
    if recipe.mask:
        yield "In `text`, `title` and `author`, these placeholders stand for what was masked."
        yield _table(("Placeholder", "Times"), [(f"[{kind}]", tally.masked[kind]) for kind in recipe.mask])
        yield "Names, postal addresses and other personal data remain: the text is not anonymous."
    else:
        yield "Nothing was masked."
    yield "## What went unchecked"
    if tally.unchecked:
        yield "Each document's `signals` says which of these bear on it."
        yield _table(("Unchecked", "Documents"), tally.unchecked.most_common())
    else:
        yield "Every document was checked against its site's current policy files."
    yield (
        "A site's terms are not read by machine, and a licence is taken on the word of the job or the page. "
        "Opt-outs and takedowns after the build are not reflected. None of this is legal advice."
    )


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())


def _table(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *(map(_text, row) for row in rows[:MOST_ROWS])]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"{table}\n\nAnd {len(rows) - MOST_ROWS:,} more." if len(rows) > MOST_ROWS else table


def _text(value: object) -> str:
    """What a site or a job wrote stays text."""
    if isinstance(value, int):
        return f"{value:,}"
    return escape_markdown(quotable(str(value or "")))
