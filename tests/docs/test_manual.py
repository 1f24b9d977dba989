"""The manual's links lead somewhere, its commands and job files are valid, and those for the shop work."""

import csv
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer.main

from mannerly.cli.app import app
from mannerly.job import load_job
from mannerly.practice.shop import Shop
from mannerly.units import Rate
from support.commands import Process
from support.servers import require

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/**/README.md"))]
COMMANDS = typer.main.get_command(app).commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^ *```(?:{language})\n(.*?)```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def commands(page):
    """The arguments of each `mannerly` command in a block, up to any pipe or redirection."""
    for block in blocks(page, "console"):
        for line in re.findall(
            r"^(?:\$ )?(?:\w+=\S+ )*mannerly (.*)", block.replace("\\\n", ""), re.MULTILINE
        ):
            yield shlex.split(re.split(r" [|<>&]", line)[0], comments=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [target for target, _ in targets if not target.exists()] == []
    assert [(target, anchor) for target, anchor in targets if anchor and anchor not in anchors(target)] == []


@each_page
def test_commands_are_understood(page):
    for name, *args in commands(page):
        assert name.startswith("--") or COMMANDS[name].make_context(name, args)


@each_page
def test_job_files_load(page, tmp_path):
    for block in blocks(page, "toml"):
        if "source" in tomllib.loads(block) and "[[source]]" in block:
            (tmp_path / "job.toml").write_text(block, "utf-8")
            assert load_job(tmp_path / "job.toml").source


def test_the_reference_has_every_command_and_flag():
    named = set(re.findall(r"`([\w-]+)", (ROOT / "docs/cli.md").read_text("utf-8")))
    flags = {
        flag for one in COMMANDS.values() for option in one.params for flag in option.opts if flag[0] == "-"
    }
    assert {*COMMANDS, *flags} - named == set()


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", README.read_text("utf-8")))
    assert {page.name for page in ROOT.glob("docs/*.md")} == linked


def steps(session):
    """Each command of a console block, with the lines that are shown under it."""
    for step in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        yield shlex.split(command, comments=True), shown


def run(program, args):
    return Process(*args, command=[require(program, f"apt install {program}")]).finish()


def shows(printed, line):
    """`…` is any text. Columns move with the length of the port, so spaces are not counted."""
    pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
    return any(re.fullmatch(pattern, " ".join(each.split())) for each in printed.splitlines())


@pytest.fixture
def shop(running, monkeypatch):
    """The practice shop, with its limit and the default pace lifted so that the tests are quick."""
    monkeypatch.setattr("mannerly.practice.shop.PAGES_PER_SECOND", 1000)
    monkeypatch.setattr("mannerly.practice.shop.WORK_SECONDS", 0)
    monkeypatch.setattr("mannerly.rules.limits.DEFAULT_RATE", Rate(100, 1.0))
    return running(Shop())


def test_the_readmes_commands_work_on_the_practice_shop(cli, shop):
    for args in commands(README):
        assert cli(*(arg.replace("https://shop.example", shop.url) for arg in args)).code == 0
    assert len(list(csv.DictReader(Path("prices.csv").read_text("utf-8-sig").splitlines()))) == len(
        shop.products
    )


@pytest.mark.parametrize("guide", ["tutorial", "scrape", "api", "watch", "search", "corpus", "archives"])
def test_the_guides_commands_work_on_the_practice_shop(guide, cli, shop):
    """A file is saved under the last name before it. A block is run if it names the shop or such a file."""
    address = f"127.0.0.1:{shop.port}"
    text = (ROOT / f"docs/{guide}.md").read_text("utf-8")
    for written, used in {"127.0.0.1:8000": address, "5/s": "100/s", "--wait=0.3": ""}.items():
        text = text.replace(written, used)

    ran = 0
    for before, language, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", text, re.DOTALL):
        if language != "console":
            if address in block:
                Path(re.findall(r"`(\w+\.\w+)`", before)[-1]).write_text(block, "utf-8")
        elif address in block or any(path.name in block.split() for path in Path().iterdir()):
            for (name, *args), shown in steps(block):
                done = cli(*args) if name == "mannerly" else run(name, args)
                assert done.code == (3 if "Incomplete" in "".join(shown) else 0), done.err
                assert [line for line in shown if not shows(done.out + done.err, line)] == [], done
                ran += 1
    assert ran
