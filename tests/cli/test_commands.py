"""The small commands, and what all commands have in common."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from typer.core import TyperArgument

import mannerly
from mannerly.cli.app import app
from support.sites import throttle

COMMANDS = [command.name or command.callback.__name__ for command in app.registered_commands]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    ran = cli(command, "--help")
    assert ran.code == 0
    assert f"mannerly {command}" in ran.out.partition("Example")[2]


def test_the_list_of_commands_shows_each_first_line_whole_in_80_columns(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listed = [line.split(maxsplit=1) for line in cli("--help").out.splitlines() if len(line) <= 80]
    for name, command in zip(COMMANDS, app.registered_commands, strict=True):
        assert [name, command.callback.__doc__.splitlines()[0]] in listed


def test_usage_shows_in_brackets_just_the_arguments_that_may_be_left_out():
    for command in typer.main.get_command(app).commands.values():
        for argument in (one for one in command.params if isinstance(one, TyperArgument)):
            assert argument.metavar.startswith("[") != argument.required, command.name


def test_help_loads_nothing_heavy():
    code = "import sys, mannerly.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"aiohttp", "pydantic", "rich", "lxml", "selectolax", "asyncio"} & set(loaded.split())


def test_version(cli):
    assert cli("--version").out == f"mannerly {mannerly.__version__}\n"


def test_the_shell_can_complete_a_command(cli, monkeypatch):
    monkeypatch.setenv("_MANNERLY_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "mannerly unp")
    monkeypatch.setenv("COMP_CWORD", "1")
    assert cli().out.split() == ["unpause"]


def test_the_demo_shows_rows_and_the_shops_own_count(cli):
    ran = cli("demo")
    words = " ".join(ran.out.split())
    assert ran.code == 0
    assert "28 page requests" in words
    assert "0 refused with 429" in words
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["status", "export", "audit", "retry --failed", "unpause a.example"])
def test_only_crawl_makes_a_store(cli, command):
    ran = cli(*command.split())
    assert (ran.code, "There is no store" in ran.err) == (2, True)
    assert not list(Path().iterdir())


def test_status_says_what_a_budget_waits_for(site, cli, either_store):
    site.spread(2)
    site["/p/0"] = throttle("3600")
    cli("crawl", site.url, "--rate", "unlimited")
    status = cli("status", "--json").json
    assert len(status["tasks"]) == 9
    assert {state: count for state, count in status["tasks"].items() if count} == {"done": 1, "queued": 2}
    assert (status["requests"], status["throttled"]) == (3, 1)
    [budget] = status["budgets"]
    assert (budget["state"], budget["until"][-1]) == ("backing-off", "Z")
    assert "Retry-After: 3600" in cli("status").out


def test_robots_judges_a_file_for_any_agent(cli):
    Path("robots.txt").write_text("User-agent: GPTBot\nDisallow: /\nAllow: /about\n")
    ran = cli("robots", "robots.txt", "/", "https://a.example/about", "--agent", "GPTBot", "--json")
    assert [(line["allowed"], line["line"]) for line in ran.lines] == [(False, 2), (True, 3)]


@pytest.mark.parametrize(("path", "judged"), [("/cart?a=1", "/cart?a=1"), ("", "/"), ("/robots.txt", "/")])
def test_robots_judges_a_url_that_is_given_alone(site, cli, path, judged):
    site.robots("Disallow: /cart")
    [line] = cli("robots", site.url + path, "--json").lines
    assert (line["url"], line["allowed"]) == (judged, judged == "/")


def test_robots_asks_a_site_and_leaves_no_store(site, cli):
    site.robots("Disallow: /cart")
    assert "Disallow: /cart" in cli("robots", site.url, "/cart").out
    assert [visit.target for visit in site.log] == ["/robots.txt"]
    assert not list(Path().iterdir())


def test_a_closed_pipe_is_no_error(site, cli, spawn):
    site.spread(3)
    cli("crawl", site.url, "--rate", "unlimited")
    reading, writing = os.pipe()
    os.close(reading)
    ran = spawn("audit", stdout=writing).finish()
    os.close(writing)
    assert (ran.code, ran.err) == (0, "")


def test_a_crawl_whose_messages_nobody_reads_keeps_its_exit_code(site, spawn):
    reading, writing = os.pipe()
    os.close(reading)
    assert spawn("crawl", site.url, "--rate", "unlimited", stderr=writing).finish().code == 3
    os.close(writing)
