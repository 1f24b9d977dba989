"""surface.txt lists all that programs may rely on. A line may be added to it, and never removed."""

import inspect
import json
import re
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import typer.main
from compatibility import story

import mannerly
import mannerly.adapters
from mannerly.cli.app import app
from mannerly.dashboard.server import serving
from mannerly.dashboard.views import Views
from mannerly.gate.settings import Settings
from mannerly.store import open_store
from support.sites import page

SURFACE = Path(__file__).with_name("surface.txt")


def pinned(kind):
    return {
        line.removeprefix(f"{kind} ") for line in SURFACE.read_text().splitlines() if line.split()[0] == kind
    }


def parameters(name, function):
    marks = {"KEYWORD_ONLY": "{}=", "VAR_KEYWORD": "**", "VAR_POSITIONAL": "*"}
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.name != "self":
            yield f"{name}({marks.get(one.kind.name, '{1}: {0}').format(one.name, place)})"


def python_names():
    for module in (mannerly, mannerly.adapters):
        for short in module.__all__:
            thing = getattr(module, short)
            yield (name := f"{module.__name__}.{short}")
            if inspect.isfunction(thing):
                yield from parameters(name, thing)
            elif inspect.isclass(thing) and issubclass(thing, Exception):
                yield f"{name} < {thing.__base__.__name__}"
            elif inspect.isclass(thing) and thing is not mannerly.Job:  # its keys are pinned as a job's
                yield from members(name, thing)
    yield from (f"mannerly.crawl({key}=)" for key in Settings.__slots__)


def members(name, kind):
    if kind.__name__ in (
        "Client",
        "Request",
        "RequestsAdapter",
        "HttpxTransport",
    ):  # the ones that a user makes
        yield from parameters(name, kind.__init__)
    for ours in (base for base in kind.__mro__ if base.__module__.startswith("mannerly")):
        for member in {*vars(ours), *inspect.get_annotations(ours)}:
            if not member.startswith("_"):
                yield f"{name}.{member}"
                if inspect.isfunction(method := getattr(kind, member, None)):
                    yield from parameters(f"{name}.{member}", method)


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        yield name
        yield from (f"{name} {flag}" for one in command.params for flag in one.opts if flag.startswith("-"))


def job_keys(schema, definitions, path=""):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for key, inner in schema.get("properties", {}).items():
        yield path + key
        yield from job_keys(inner, definitions, f"{path}{key}.")
    yield from (f"{path[:-1]} = {word}" for word in schema.get("enum", ()))
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from job_keys(inner, definitions, path)


def fields(name, value):
    if isinstance(value, list):
        for item in value:
            yield from fields(name, item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if re.fullmatch(r"[a-z_0-9]+", key):  # any other is data, such as a file's name
                yield f"{name}.{key}"
                yield from fields(f"{name}.{key}", inner)


def outputs(cli, site):
    def lines(text):
        return [json.loads(line) for line in text.splitlines()]

    story.tell(cli)
    found = story.read(lambda *args: cli(*args).out)
    found["why"] = [
        *found.pop("denied"),
        *found.pop("removed"),
        cli("why", f"{story.SHOP}/tea/1", "--json").json,
    ]
    logged = lines(cli("crawl", "kept.toml", "--log-format", "json").err)
    found["log"] = [line for line in logged if line["event"] != "progress"]  # a quick run has none
    found["takedown"] = cli("takedown", f"{story.SHOP}/tea/1", "--reason", "case 2", "--json").json
    cli("corpus", "out", "--purpose", "rag", "--format", "jsonl", "--offline", "--no-quality-filters")
    found["document"] = lines(next(Path("out/data").iterdir()).read_text("utf-8"))
    found["excluded"] = lines(Path("out/excluded.jsonl").read_text("utf-8"))
    found["manifest"] = json.loads(Path("out/manifest.json").read_text("utf-8"))
    site["/"] = page("Home")
    cli("crawl", site.url, "--rate", "unlimited")
    found["page"] = cli("export", "--text", "plain").lines
    found["inspect"] = cli("inspect", site.url, "--json").json
    found["robots"] = cli("robots", site.url, "/", "--json").lines
    for name, value in found.items():
        yield from fields(name, value)


def metrics():
    get = build_opener(ProxyHandler({})).open
    with open_store() as db, serving(Views(db, None, None), 0) as url:
        assert get(url).status == 200
        return re.findall(r"^# TYPE (.*)", get(f"{url}metrics").read().decode(), re.MULTILINE)


def test_python():
    assert set(python_names()) == pinned("python")


def test_commands():
    assert set(flags()) == pinned("command")


def test_job_keys(cli):
    schema = json.loads(cli("schema").out)
    assert set(job_keys(schema, schema["$defs"])) == pinned("job")


def test_output_fields_and_routes(cli, site, monkeypatch):
    story.stage(site)
    monkeypatch.setenv("HTTP_PROXY", site.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert set(outputs(cli, site)) == pinned("output")
    assert set(metrics()) == pinned("metric")
