import re
from pathlib import Path

import pytest

from mannerly.errors import JobError
from mannerly.job import Job, Source, load_job, make_job, parse_field_flag
from mannerly.job.toml_file import LARGEST_FILE
from mannerly.units import Rate

SHOP = """\
[[source]]
start = "shop.example/café"
rate = "5/s"
[source.extract]
fields.name = "h1"
fields.price = { css = ".price", type = "number" }
"""
START = '[[source]]\nstart = "a.example"\n'


def mistake(make, *args, **keys):
    with pytest.raises(JobError) as caught:
        make(*args, **keys)
    return str(caught.value)


def test_a_file_flags_and_python_make_the_same_job(write):
    fields = {"name": "h1", "price": {"css": ".price", "type": "number"}}
    source = Source(start=["https://shop.example/café"], rate=Rate(5, 1), extract={"fields": fields})
    flags = {"fields": ["name=h1", "price:number=.price"], "follow": [], "quota": None}
    assert (
        load_job(write(SHOP))
        == make_job("shop.example/café", name="prices", rate="5/s", as_flags=True, **flags)
        == Job(name="prices", source=source)
    )


@pytest.mark.parametrize("end", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_may_come_from_any_editor(write, encoding, end):
    assert load_job(write(SHOP.replace("\n", end), encoding)) == load_job(write(SHOP))


@pytest.mark.parametrize(("word", "encoding"), [("café", "cp1252"), ("złoty", "cp1250"), ("価格", "cp932")])
def test_a_code_page_is_never_guessed_where_it_matters(write, word, encoding):
    commented = f"# {word}\n{START}"
    assert load_job(write(commented, encoding)) == load_job(write(START))
    said = mistake(load_job, write(f'{commented}name = "#{word}"', encoding))
    assert "line 4: the file is not in UTF-8" in said


@pytest.mark.parametrize(
    ("label", "codec"), [("Windows-1250", "cp1250"), ("Shift_JIS", "cp932"), ("cp949", "cp949")]
)
def test_an_encoding_goes_by_its_web_name_or_by_pythons(label, codec):
    job = make_job(urls="list.txt", urls_encoding=label)
    assert job.source[0].urls_encoding == codec
    assert Job.from_json(job.to_json()) == job


@pytest.mark.parametrize("label", ["klingon", "base64", "x-user-defined", "replacement", "é"])
def test_an_unknown_encoding_is_refused(label):
    said = mistake(make_job, urls="list.txt", urls_encoding=label, as_flags=True)
    assert "--urls-encoding" in said
    assert "is not an encoding" in said


def test_a_name_is_the_same_however_its_accents_are_saved(write):
    job = load_job(write(f'name = "the\u0301"\n{START}name = "cafe\u0301"'))
    assert (job.name, job.source[0].name) == ("th\u00e9", "caf\u00e9")


def test_overrides_reach_every_source_and_mend_single_fields(write):
    job = load_job(write(SHOP + START), rate="1/min", timeout="1m", fields=["price=.cost"], depth=0)
    assert job.timeout == 60
    assert [(source.rate, source.depth) for source in job.source] == [(Rate(1, 60), 0)] * 2
    assert {name: field.css for name, field in job.source[0].extract.fields.items()} == {
        "name": "h1",
        "price": ".cost",
    }


def test_paths_count_from_the_file_but_those_of_flags_from_here(write, tmp_path):
    file = write("""
        store = "my.db"
        signing = { key = "bot.pem", directory = "https://me.example" }
        source = [{ urls = "list.csv" }, { kind = "warc", start = ["old.warc.gz", "https://a.example/x"] }]
    """)
    job = load_job(file)
    paths = [job.store, job.signing.key, job.source[0].urls, job.source[1].start[0]]
    assert paths == [str(tmp_path / name) for name in ["my.db", "bot.pem", "list.csv", "old.warc.gz"]]
    assert job.source[1].start[1] == "https://a.example/x"
    assert load_job(write(START), urls=Path("here.txt")).source[0].urls == str(Path.cwd() / "here.txt")
    assert make_job(urls="-").source[0].urls == "-"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + 'qouta = "5/day"', 'line 3, source 1: qouta: unknown key; did you mean "quota"?'),
        (
            START + '[[source]]\nname = "b"\nstart = "b.example"\nrate = 5',
            "line 6, source \"b\": rate: '5' is not",
        ),
        (START + 'license = """\nrate = 1\n"""\nrate = "x"', "line 6, source 1: rate:"),
        (
            '[source]\nstart = "a.example"\nRate = "1/s"',
            'line 3, source 1: Rate: unknown key; did you mean "rate"',
        ),
        (START + 'contact = "a@b.example"', "move it to the top"),
        (
            'rate = "5/s"\n' + START,
            "line 1: rate: unknown key; move it under [[source]] or under [budget.NAME]",
        ),
        (START + '[source.extract]\nfollow = "a"', "line 4, source 1: extract.follow: unknown key; move it"),
        (START + '[source.extract]\nfields.p = { selector = "p" }', 'did you mean "css"?'),
        (
            START + '[source.extract]\nfields.p = "p["',
            "line 4, source 1: extract.fields.p: 'p[' is not a CSS",
        ),
        (
            START + '[budget.x]\nhost = "a.example"',
            'line 4: budget.x.host: unknown key; did you mean "hosts"?',
        ),
        (START + 'follow = ["a", 3]', "line 3, source 1: follow (item 2): must be text"),
        (START + 'depth = "2"', "must be a whole number, without quotes"),
        (START + 'region = "eu"', "line 3, source 1: region: no [[egress]] has the region"),
        (START + START, "line 3, source 2: name: source 1 is called 'a.example' too"),
        ('[[source]]\nname = "s"', 'line 1, source "s": start: is missing'),
        (START + '"\\u001b[2J" = 1', "\\x1b[2J: unknown key"),
        ("source = 3", "line 1: source: must be a list"),
        ("", "has no source"),
        (START + "rate = “5/s”", "line 3: not valid TOML (Invalid value). The line has curly quotes"),
        (START + "max_pages = 1,500", "nothing between its digits"),
        (START + 'kind = "API"', "line 3, source 1: kind: must be 'pages', 'api' or 'warc'"),
        (START + "rate = 5/s", 'Text needs "quotes"'),
        (START + 'urls = "C:\\Users\\list.txt"', "'single quotes'"),
        (START + 'urls = "C:\\temp\\new.txt"', "'single quotes'"),
        (START + 'start = "b.example"\n', "set twice"),
        (f"```toml\n{START}```", "Markdown fences"),
        ("a." * 100_000 + "a = 1", "more than 20 parts"),
        ("name: prices", 'write key = "value"'),
        ("a = " + "[" * 5000, "nests too deeply"),
        ("#" * (LARGEST_FILE + 1), "too large"),
    ],
    ids=lambda text: repr(text[-30:]),
)
def test_a_mistake_names_the_key_the_place_and_the_fix(write, text, message):
    said = mistake(load_job, write(text))
    assert "prices.toml" in said
    assert message in said


def test_a_missing_file_says_how_to_get_one(tmp_path):
    assert "mannerly init" in mistake(load_job, tmp_path / "none.toml")


def test_many_mistakes_are_summed_up(write):
    said = mistake(load_job, write(START + "".join(f"k{n} = 1\n" for n in range(50))))
    assert said.splitlines()[10:] == ["... and 40 more mistakes"]


def test_a_mistake_is_named_as_the_caller_wrote_it(write):
    assert mistake(make_job, "a.example", per_host=0) == "per_host: must be at least 1"
    assert mistake(make_job, "a.example", per_host=0, as_flags=True) == "--per-host: must be at least 1"
    assert mistake(load_job, write(SHOP + START), burst=0, as_flags=True) == "--burst: must be at least 1"
    assert mistake(make_job, "a.example", fields=["url=a"], as_flags=True).startswith(
        "--field url: every row"
    )
    assert mistake(make_job, "ftp://a.example", as_flags=True).startswith("URL: ")
    assert "--urls FILE" in mistake(make_job, as_flags=True)
    assert mistake(make_job, "a.example", folow="a") == 'folow: unknown key; did you mean "follow"?'
    assert mistake(Job, source=[{"start": "a.example", "burst": 0}]) == "source 1: burst: must be at least 1"


@pytest.mark.parametrize(
    ("flag", "field"),
    [
        ("x=a[rel=next]::attr(href)", "a[rel=next]::attr(href)"),
        ("x:number:required=.p", {"css": ".p", "type": "number", "required": True}),
        ("x:decimal-comma=$.p", {"path": "$.p", "type": "number", "decimal": ","}),
        ("x:jsonld:list=$..p", {"jsonld": "$..p", "list": True}),
    ],
)
def test_a_field_flag_may_carry_options(flag, field):
    assert parse_field_flag(flag) == ("x", field)


@pytest.mark.parametrize("flags", [["h1"], ["=h1"], ["a[rel=next]"], ["x:int=p"], ["x=a", "x=b"]])
def test_a_bad_field_flag_is_refused(flags):
    assert re.match(r"--field '.*'.*(write|use|give)", mistake(make_job, "a.example", fields=flags))
