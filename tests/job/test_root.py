import json
import pickle
import re
import subprocess
import sys
import tomllib
import traceback
from datetime import date
from itertools import product
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from mannerly.errors import JobError
from mannerly.job import Extract, Job, Source, load_job, make_job
from mannerly.job.secrets import expand
from mannerly.units import UNLIMITED, Hours, Rate
from mannerly.version import __version__

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join((DOCS / f"{page}.md").read_text("utf-8") for page in ("job-file", "fields"))
EXAMPLES = [
    block
    for page in sorted(DOCS.glob("*.md"))
    for block in re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    if "[[source]]" in block
]


def test_the_defaults_are_the_documented_ones():
    job = make_job("www.shop.example")
    assert (job.max_size, job.timeout, job.connect_timeout, job.address_rate) == (10**7, 30, 10, Rate(10, 1))
    assert (job.robots.refresh, job.robots.missing, job.robots.forbidden) == (6 * 3600, "allow", "pause")
    (source,) = job.source
    assert (source.name, source.kind, source.rate, source.depth) == ("www.shop.example", "pages", None, None)


def test_values_are_parsed_and_frozen():
    job = make_job(
        ["a.example", "https://a.example/#top"],
        max_size="1MiB",
        address_rate="unlimited",
        hours="01:00-06:00 Asia/Seoul",
        hosts=["*.Bücher.example", "b.example:8080", "::1"],
        terms_reviewed="2026-05-01",
        params={"limit": 100, "all": True, "pageToken": "first"},
    )
    (source,) = job.source
    assert (job.max_size, job.address_rate) == (2**20, UNLIMITED)
    assert source.start == ("https://a.example/",)
    assert (source.hours, source.terms_reviewed) == (Hours(60, 360, "Asia/Seoul"), date(2026, 5, 1))
    assert source.hosts == ("*.xn--bcher-kva.example", "b.example", "::1")
    assert source.params == {"limit": "100", "all": "true", "pageToken": "first"}
    assert Job.from_json(job.to_json()) == job
    with pytest.raises(ValidationError, match="frozen"):
        job.name = "other"


def test_a_default_name_is_readable_stable_and_distinct():
    name = make_job(["a.example/x", "b.example"]).name
    assert re.fullmatch(r"a\.example-[0-9a-f]{8}", name)
    assert name == make_job(["https://b.example/", "a.example/x"], rate="2/s").name
    assert name != make_job(["a.example/y", "b.example"]).name
    assert make_job(urls="one/shops.csv").name != make_job(urls="two/shops.csv").name


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"max_size": "501MB"}, 'at most "500MB"'),
        ({"timeout": 0}, "above zero"),
        ({"timeout": float("nan")}, "not a duration"),
        ({"robots": {"refresh": "25h"}}, 'at most "24h"'),
        ({"purpose": "fun"}, "'train'"),
        ({"contact": "me"}, "email address or a URL"),
        ({"contact": "me@a.example\r\nX: y"}, "email address or a URL"),
        ({"agent": "bot2"}, "letters"),
        *(({"agent": name}, "of your own") for name in ["Mozilla/5.0", "ccbot", "my-Googlebot", "Edge"]),
        ({"quota": "1.5/day"}, "whole number"),
        ({"burst": True}, "whole number"),
        ({"hosts": "https://a.example/"}, "without scheme"),
        ({"types": "pdf"}, "application/pdf"),
        ({"match": "product/*"}, "can match no URL"),
        ({"headers": {"user-agent": "x"}}, "agent and contact"),
        ({"headers": {"Content-Length": "1"}}, "leave it out"),
        ({"headers": {"X": "a\r\nY: b"}}, "line break"),
        ({"headers": {"X: y": "a"}}, "no header can have"),
        ({"headers": {"X": "${A-B}"}}, "is written ${NAME}"),
        ({"permission": "terms"}, 'set kind to "api" or "warc"'),
        ({"kind": "api", "paginate": {"by": "cursor", "path": "$.c"}}, "paginate param: is needed"),
        ({"kind": "api", "paginate": {"by": "link", "path": "$.c"}}, "has no use"),
        ({"kind": "api", "paginate": {"by": "next", "path": "next"}}, "not a JSONPath"),
        ({"fields": {"a": "b"}, "key": "sku"}, "must name a field: a"),
        ({"each": "li"}, "needs fields"),
        ({"each": "$[*]", "fields": {"a": "b"}}, "must be a JSONPath"),
        ({"fields": {"a": {"type": "number"}}}, "exactly one of"),
        ({"fields": {"a": {"css": "b", "decimal": ","}}}, 'add type = "number"'),
        ({"egress": {"name": "x", "proxy": "ftp://p.example"}}, "socks5h"),
        ({"egress": [{"name": "x", "proxy": "http://p.example"}] * 2}, "too; name each"),
        ({"budget": {"a": {"hosts": "x.example"}, "b": {"hosts": "x.example"}}}, "keep it in one"),
        ({"budget": {"a": {"hosts": []}}}, "is empty"),
        ({"signing": {"key": "k.pem", "directory": "http://a.example"}}, "https URL"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_value_that_cannot_work_is_refused(keys, message):
    with pytest.raises(JobError, match=re.escape(message)):
        make_job("a.example", **keys)


ODD_NUMBERS = [True, 0, -1, 2**64, 0.5, 1e300, float("inf"), float("nan")]
ODD_TEXTS = ["", " ", "a", "0", "é", "\0", "\ud800", "~nobody-here/", "${", "[", "$", "x" * 9000]
ODD_SHAPES = [[None], [[]], ["a", 1], [{}], {"": None}, {"a": 1}, {"\ud800": "a"}, {"a": {"a": []}}]


def test_any_value_gives_a_job_that_can_be_stored_or_a_clear_error():
    keys = {**Job.model_fields, **Source.model_fields, **Extract.model_fields}
    for key, value in product(keys, [*ODD_NUMBERS, *ODD_TEXTS, *ODD_SHAPES]):
        try:
            job = make_job(**{"start": "a.example", key: value})
        except JobError as error:
            said = str(error)
        else:
            said = job.name
            assert Job.from_json(job.to_json()) == job, (key, value)
        assert said.encode(), (key, value)


@pytest.mark.parametrize(
    ("contact", "shown"),
    [("me@a.example", "me@a.example"), ("https://a.example/(é)", "https://a.example/%28%C3%A9%29")],
)
def test_the_user_agent_names_the_agent_and_the_contact(monkeypatch, contact, shown):
    monkeypatch.setenv("MANNERLY_CONTACT", contact)
    assert make_job("a.example", agent="opera-study").user_agent == f"opera-study/{__version__} (+{shown})"


def test_a_bad_contact_in_the_environment_is_named_and_spoils_no_stored_job(monkeypatch):
    job = make_job("a.example")
    monkeypatch.setenv("MANNERLY_CONTACT", "me")
    with pytest.raises(JobError, match=r"\$MANNERLY_CONTACT: must be"):
        make_job("a.example")
    assert Job.from_json(job.to_json()) == job


def test_only_loopback_needs_no_contact():
    make_job("a.example", contact="me@a.example").require_contact(["https://a.example/"])
    job = make_job("a.example")
    job.require_contact(["http://127.0.0.1:8000/", "http://localhost/", "http://[::1]/"])
    with pytest.raises(JobError, match="--contact"):
        job.require_contact(["http://localhost/", "https://a.example/"])


@pytest.mark.parametrize(
    "line",
    [
        'headers = { Authorization = "Bearer hunter2" }',
        'headers = { Cookie = "id=hunter2" }',
        'headers = { X-Api-Key = "hunter2" }',
        'headers = "Authorization: hunter2"',
        'headers = { Authorization = "hunter2 }',
        'params = { api_key = "hunter2" }',
        'params = { token = "hunter2" }',
        '[[source]]\nstart = "https://me:hunter2@b.example/"',
        '[[source]]\nstart = "https://b.example/?api_key=hunter2"',
        '[[egress]]\nname = "x"\nproxy = "http://me:hunter2@p.example:3128"',
        '[[egress]]\nname = "x"\nproxy = "http://me:hunter2/@@p.example"',
        '[[egress]]\nname = "x"\nproxy = "me:hunter2@p.example"',
    ],
)
def test_a_written_secret_is_refused_and_never_shown(write, line):
    with pytest.raises(JobError) as caught:
        load_job(write(f'[[source]]\nstart = "a.example"\n{line}'))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_secret_is_read_late_and_never_stored(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2${TOKEN}\n")
    job = make_job(
        "a.example", headers={"Authorization": "Bearer ${TOKEN}"}, store="postgresql://me:hunter2@db/x"
    )
    job.check_environment()
    assert "hunter2" not in job.to_json()
    assert expand(job.source[0].headers["Authorization"]) == "Bearer hunter2${TOKEN}"


def test_each_unusable_variable_is_named(monkeypatch):
    monkeypatch.delenv("UNSET", raising=False)
    monkeypatch.setenv("SPLIT", "a\r\nX: hunter2")
    job = make_job(
        "a.example", params={"key": "${SPLIT}"}, egress={"name": "x", "proxy": "http://u:${UNSET}@p"}
    )
    with pytest.raises(JobError, match=r"(?s)UNSET is empty or not set.*SPLIT holds a control") as caught:
        job.check_environment()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples_load_fit_the_schema_and_survive_the_store(write, text):
    job = load_job(write(text))
    assert Job.from_json(job.to_json()) == job == pickle.loads(pickle.dumps(job))
    as_an_editor_sees_it = json.loads(json.dumps(tomllib.loads(text), default=str))
    Draft202012Validator(Job.model_json_schema()).validate(as_an_editor_sees_it)


@pytest.mark.parametrize(
    "source",
    [{"qouta": "1/s"}, {"rate": 5}, {"depth": -1}, {"kind": "rss"}, {"extract": {"fields": {"a": 1}}}],
)
def test_the_schema_refuses_what_the_model_does(source):
    assert not Draft202012Validator(Job.model_json_schema()).is_valid({"source": [source]})


def test_every_key_is_described_in_the_schema_and_in_the_manual():
    schema = Job.model_json_schema()
    Draft202012Validator.check_schema(schema)
    assert "null" not in json.dumps(schema)
    for table in [schema, *schema["$defs"].values()]:
        for key, about in table.get("properties", {}).items():
            assert about["description"]
            assert re.search(rf"[`\[.]{key}[`\].]", MANUAL), key


def test_a_plain_job_loads_no_parser():
    code = "import sys, mannerly.job as j; j.make_job('a.example'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"selectolax", "jsonpath_rfc9535", "charset_normalizer"} & set(loaded.split())
