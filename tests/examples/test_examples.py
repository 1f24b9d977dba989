"""Run each example's README, command by command, and look for the lines that it shows. `…` is any text."""

import csv
import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import Process, wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"
LEFT_BY_A_USER = shutil.ignore_patterns("mannerly.db*", "*.csv", "*.jsonl", "out", "__pycache__")


def copy_to_a_free_port(example, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    shutil.copytree(example, folder, ignore=LEFT_BY_A_USER, dirs_exist_ok=True)
    for path in filter(Path.is_file, folder.iterdir()):
        path.write_text(re.sub(r"\b810\d\b", str(port), path.read_text("utf-8")), "utf-8")
    return port


def steps(readme):
    for block in re.findall(r"```console\n(.*?)```", readme, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield shlex.split(command), shown


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def follow_readme(cli, running, monkeypatch, tmp_path):
    def run(program, *args):
        if program == "export":
            return monkeypatch.setenv(*args[0].split("="))
        ran = cli(*args) if program == "mannerly" else Process(*args, command=[sys.executable]).finish()
        assert ran.code == 0, ran.err
        return ran.out + ran.err

    def follow(name):
        port = copy_to_a_free_port(EXAMPLES / name, tmp_path)
        (serve, _), *rest = steps(Path("README.md").read_text("utf-8"))
        running(Process(*serve[1:], command=[sys.executable], stderr=subprocess.DEVNULL))
        wait_for(lambda: is_listening(port))
        for command, shown in rest:
            printed = run(*command)
            for line in shown:
                pattern = ".*".join(map(re.escape, line.split("…")))
                assert re.search(f"^{pattern}$", printed, re.MULTILINE), printed

    return follow


def lines(*paths):
    return [json.loads(line) for path in paths for line in Path(path).read_text("utf-8").splitlines()]


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_prices(follow_readme):
    follow_readme("prices")
    prices = sorted(float(row["price"]) for row in table("prices.csv"))
    assert prices == [13.25, 14.5, 54.9, 58, 1199, 1249]


def test_docs_for_rag(follow_readme):
    follow_readme("docs-for-rag")
    texts = [chunk["text"] for chunk in lines("chunks.jsonl")]
    assert max(map(len, texts)) <= 150
    assert any("| Sencha | 70 °C | 1 minute |" in text for text in texts)
    assert not any("Next version" in text or "made-up" in text for text in texts)


def test_api(follow_readme):
    follow_readme("api")
    assert [int(row["id"]) for row in table("orders.csv")] == list(range(1, 26))
    assert not any(b"practice-token" in path.read_bytes() for path in Path().glob("mannerly.db*"))


def test_corpus(follow_readme):
    follow_readme("corpus")
    documents = lines(*Path("out/data").glob("*.jsonl"))
    assert {(one["language"], one["license"]) for one in documents} == {
        ("en", "CC-BY-4.0"),
        ("de", "CC-BY-4.0"),
    }
    assert "takedown" in {line["reason"] for line in lines("out/excluded.jsonl")}
