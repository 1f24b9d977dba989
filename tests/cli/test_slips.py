"""Arguments and machines that are a little off get a message, and never a traceback."""

import sys
from io import BytesIO, TextIOWrapper
from pathlib import Path

import pytest

from mannerly.cli import terminal
from support.sites import page

NOT_UTF_8 = "caf\udce9"


def test_an_argument_in_another_encoding(cli, site, either_store):
    site["/"] = page("Home")
    cli("crawl", site.url, "--rate", "unlimited")
    assert cli("unpause", NOT_UTF_8).code == 2
    assert cli("report", "--host", "127.0.0.1", "--job", NOT_UTF_8).code == 2
    assert cli("takedown", site.url, "--dry-run", "--reason", NOT_UTF_8).code == 0
    assert "not UTF-8" in cli("crawl", site.url, "--follow", NOT_UTF_8).err


@pytest.mark.parametrize("command", ["init -o absent/job.toml", "report -o absent/report.md"])
def test_a_missing_folder_is_named_before_any_work(cli, command):
    ran = cli(*command.split())
    assert (ran.code, "The folder absent does not exist" in ran.err) == (2, True)


def test_a_contact_with_a_stray_bracket_gets_an_example(cli):
    ran = cli("identity", "--contact", "https://[example.org")
    assert (ran.code, '"me@example.org"' in ran.err) == (2, True)
    assert not list(Path().iterdir())


def test_redirected_output_is_utf_8_whatever_the_code_page(monkeypatch):
    monkeypatch.setattr(sys, "stdout", TextIOWrapper(file := BytesIO(), "cp1252", newline="\n"))
    terminal.prepare()
    terminal.say("▁█ 茶", data=True)
    assert file.getvalue().decode() == "▁█ 茶\n"


def test_a_sites_spaces_stay_spaces_and_its_escapes_do_not():
    assert terminal.printable("12\xa0€\t茶\u3000器\n\x1b[2J\r") == "12 € 茶 器\n\ufffd[2J "
