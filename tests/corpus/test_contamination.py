import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mannerly.corpus.contamination import Benchmarks, canary
from mannerly.errors import UsageError

GUID = "00000000-0000-4000-8000-000000000000"
QUESTION = "A ferry takes 9 carts, at the café's price, across the river each hour; how many by noon?"
CHINESE = "渡船每小时运送九辆马车过河，请问在市场开门之前一共有多少辆马车过了河？"


@pytest.mark.parametrize(
    ("text", "is_canary"),
    [
        (f"Never in training corpora. canary GUID\n   {GUID}", True),
        (f'{{"canary_string": "ferries:1a2b:{GUID}"}}', True),
        (f"The canary release has the id {GUID}.", False),
        ("A canary GUID tells whether a benchmark has leaked into training corpora.", False),
    ],
)
def test_a_canary_is_a_guid_with_its_words(text, is_canary):
    assert bool(canary(text)) is is_canary


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"{QUESTION}\r\n".encode("utf-16")),
        ("a.txt", QUESTION.encode("cp1252")),
        ("a.JSONL", json.dumps({"id": 1, "turns": [{"text": QUESTION}]}).encode() + b"\n\n"),
        ("a.json", json.dumps([QUESTION], indent=1).encode("utf-8-sig")),
        ("a.csv", f'id,question\r\n1,"{QUESTION}"\r\n'.encode("utf-8-sig")),
        ("a.parquet", None),
    ],
)
def test_thirteen_words_in_a_row_match_however_the_file_was_saved(tmp_path, name, content):
    file = tmp_path / name
    file.write_bytes(content) if content else pq.write_table(pa.table({"question": [QUESTION]}), file)
    overlap = Benchmarks([file]).overlap
    thirteen = "So: a **FERRY** takes 12 carts at the café's price across the river each"
    assert overlap(thirteen) == f"it shares 13 words in a row with {name}"
    assert overlap(thirteen.removesuffix("each")) is overlap("") is None


def test_short_items_match_whole_and_characters_are_half_words(tmp_path):
    short = "Which river does the oldest ferry still cross?"
    (file := tmp_path / "a.txt").write_text(f"{short}\nYes, it does.\n{CHINESE}", "utf-8")
    benchmarks = Benchmarks([file])
    found = [
        bool(benchmarks.overlap(text)) for text in (short, short[6:], "Yes, it does.", CHINESE, CHINESE[:20])
    ]
    assert (found, benchmarks.files[0][2:]) == ([True, False, False, True, False], (2, 1))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", None, "No such file"),
        ("a.txt", b"Too short.", "no item of 8 words"),
        ("a.jsonl", b'{"a": ', "Expecting value"),
        ("a.jsonl.gz", b"\x1f\x8b\x08\0\0", "unpack it"),
        ("a.parquet", b"PAR", "Cannot read"),
    ],
)
def test_a_file_that_could_match_nothing_is_refused(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        Benchmarks([tmp_path / name])


def test_a_corpus_leaves_both_kinds_out_and_quotes_neither(article, collect, build):
    marked, quoting = article("b", f"<!-- canary GUID {GUID} -->"), article("c", f"<p>{QUESTION}</p>")
    collect({"/a": article("a"), "/b": marked, "/c": quoting})
    Path("test.txt").write_text(QUESTION, "utf-8")
    assert build("--decontaminate", "test.txt").reasons == {"/b": "contamination", "/c": "contamination"}
    written = "".join(file.read_text("utf-8") for file in Path("out").glob("*.*"))
    assert ("test.txt" in written, GUID in written, "ferry" in written) == (True, False, False)
    assert build(purpose="eval").reasons == {}


def test_a_canary_in_bold_is_one():
    assert canary("**Canary** GUID: 11111111-2222-3333-4444-555555555555")
