"""The identity page and signed requests, as a site's operator would check them, with other people's code."""

import json
import os
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from http_message_signatures import HTTPMessageVerifier, InvalidSignature, algorithms
from jsonschema import Draft202012Validator
from jwcrypto.jwk import JWK
from selectolax.lexbor import LexborHTMLParser

from mannerly.rules.robots import Robots
from support.sites import page, redirect

DIRECTORY = ".well-known/http-message-signatures-directory"
ROOT = Path(__file__).parents[2]


@pytest.fixture
def job(tmp_path):
    def write(start="https://secret-source.example/", top="", tables="", signing=None):
        if signing is not None:
            tables += f'\n[signing]\nkey = "bot.pem"\ndirectory = "https://bot.example"\n{signing}'
        (tmp_path / "job.toml").write_text(
            f'contact = "https://bot.example/about"\nagent = "price-study"\n{top}\n'
            f'[[source]]\nstart = "{start}"\nrate = "unlimited"\n{tables}'
        )
        return "job.toml"

    return write


def published(name):
    return Path("identity", name).read_text("utf-8")


def verify(message, tag, **options):
    """With nothing but the published directory, whose key is known by the thumbprint that jwcrypto gives."""
    keys = {key.thumbprint(): key for key in (JWK(**key) for key in json.loads(published(DIRECTORY))["keys"])}
    resolver = SimpleNamespace(resolve_public_key=lambda key_id: keys[key_id].get_op_key("verify"))
    verifier = HTTPMessageVerifier(signature_algorithm=algorithms.ED25519, key_resolver=resolver)
    [result] = verifier.verify(message, expect_tag=tag, **options)
    return result


def as_received(visit, host=None):
    url = f"http://{host or visit.headers['Host']}{visit.target}"
    return SimpleNamespace(method=visit.method, url=url, headers=dict(visit.headers))


@pytest.mark.parametrize(
    ("form", "header", "component"),
    [
        ("", 'sig1="https://bot.example"', '"signature-agent";key="sig1"'),
        ("legacy = true", '"https://bot.example"', '"signature-agent"'),
    ],
)
def test_every_request_of_a_crawl_verifies_for_its_own_host_alone(cli, job, site, form, header, component):
    site["/"], site["/old"], site["/new"] = page("Home", "/old"), redirect("/new"), page("New")
    assert cli("identity", job(site.url, signing=form), "--new-key").code == 0
    assert cli("crawl", "job.toml").code == 0

    assert [visit.path for visit in site.log] == ["/robots.txt", "/", "/old", "/new"]
    results = [verify(as_received(visit), "web-bot-auth") for visit in site.log]
    for visit, result in zip(site.log, results, strict=True):
        assert visit.headers["Signature-Agent"] == header
        assert list(result.covered_components) == ['"@authority"', component, '"@signature-params"']
        assert result.parameters["expires"] - result.parameters["created"] == 300
    assert len({result.parameters["nonce"] for result in results}) == 4
    with pytest.raises(InvalidSignature):
        verify(as_received(site.log[1], host="other.example"), "web-bot-auth")


def test_a_users_own_request_is_signed_too(cli, job, site):
    import requests

    from mannerly.adapters import RequestsAdapter

    cli("identity", job(signing=""), "--new-key")
    signing = {"key": "bot.pem", "directory": "https://bot.example/"}
    with requests.Session() as http:
        http.mount("http://", RequestsAdapter(rate="unlimited", signing=signing))
        http.post(f"{site.url}/order", data="x")
    assert verify(as_received(site.pages[0]), "web-bot-auth").label == "sig1"


@pytest.mark.parametrize("form", ["", "legacy = true"])
def test_the_directory_is_signed_for_its_origin(cli, job, form):
    cli("identity", job(signing=form), "--new-key")
    _, path, *lines = published("_headers").splitlines()
    headers = dict(line.strip().split(": ", 1) for line in lines)
    assert headers["Content-Type"] == "application/http-message-signatures-directory+json"

    def served_at(host):
        request = SimpleNamespace(method="GET", url=f"https://{host}{path}", headers={})
        return SimpleNamespace(status_code=200, url=request.url, headers=headers, request=request)

    body = {} if form else {"body": Path("identity", DIRECTORY).read_bytes()}
    result = verify(served_at("bot.example"), "http-message-signatures-directory", **body)
    assert result.covered_components['"@authority";req'] == "bot.example"
    with pytest.raises(InvalidSignature):
        verify(served_at("mirror.example"), "http-message-signatures-directory")


def test_a_key_is_private_and_never_replaced_published_or_stored(cli, job, site):
    site["/"] = page("Home")
    cli("identity", job(site.url, signing=""), "--new-key")
    pem = Path("bot.pem").read_bytes()
    assert os.name == "nt" or Path("bot.pem").stat().st_mode & 0o077 == 0

    again = cli("identity", "job.toml", "--new-key")
    assert (again.code, Path("bot.pem").read_bytes()) == (2, pem)
    beside = cli("identity", "job.toml", "-o", ".")
    assert (beside.code, "would be published" in beside.err) == (2, True)

    cli("crawl", "job.toml")
    others = b"".join(
        path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.stem != "bot"
    )
    assert pem.splitlines()[1] not in others
    assert JWK.from_pem(pem)["d"].encode() not in others


def another_kind_of_key():
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


@pytest.mark.parametrize("content", [None, b"", b"\xff junk", another_kind_of_key()], ids=range(4))
def test_nothing_is_sent_without_a_usable_key(cli, job, site, content):
    if content is not None:
        Path("bot.pem").write_bytes(content)
    ran = cli("crawl", job(site.url, signing=""))
    assert (ran.code, site.log) == (2, [])
    assert "--new-key" in ran.err


def test_the_pages_advice_really_stops_and_slows_the_crawler(cli, job):
    assert cli("identity", job(top='purpose = "train"')).code == 0
    html = LexborHTMLParser(published("index.html"))
    stop, slow, refuse, header = (node.text() for node in html.css("pre"))
    assert not Robots.parse(stop.encode(), "price-study").allows("https://a.example/page")
    assert Robots.parse(slow.encode(), "price-study").delay == 10
    assert refuse == "Content-Signal: ai-train=no", "no rule that could undo the operator's own"
    assert header.startswith("User-Agent: price-study/")
    assert "to train machine-learning models" in html.text()


def test_addresses_are_published_and_credentials_and_sources_are_not(cli, job, monkeypatch):
    monkeypatch.setenv("PW", "hunter2hunter2")
    exits = """
        [[egress]]
        name = "own"
        proxy = "http://alice:${PW}@8.8.4.4:3128"
        [[egress]]
        name = "pool"
        proxy = "http://alice:${PW}@gateway.example:3128"
        addresses = ["192.0.2.0/28", "2001:db8::1"]
        [[egress]]
        name = "inside"
        proxy = "socks5://10.0.0.1"
    """
    ran = cli("identity", job(tables=exits), "--address", "198.51.100.7")
    assert json.loads(published("addresses.json"))["prefixes"] == [
        {"ipv4Prefix": "198.51.100.7/32"},
        {"ipv4Prefix": "8.8.4.4/32"},
        {"ipv4Prefix": "192.0.2.0/28"},
        {"ipv6Prefix": "2001:db8::1/128"},
    ]
    assert "The proxy inside is not listed" in ran.err
    everything = published("index.html") + published("addresses.json") + ran.err
    for private in ("alice", "hunter2", "PW", "gateway.example", "3128", "10.0.0.1", "secret-source"):
        assert private not in everything


def test_a_users_words_stay_text(cli):
    contact, about = 'https://bot.example/"><script>', "<img src=x> & Co"
    assert cli("identity", "--contact", contact, "--about", about).code == 0
    html = LexborHTMLParser(published("index.html"))
    assert not html.css("script, img")
    assert about in html.text()
    assert html.css_first("a").attributes["href"] == contact


def test_only_its_own_page_is_replaced(cli):
    flags = ("identity", "--contact", "me@example.org")
    assert (cli(*flags).code, cli(*flags).code) == (0, 0)
    Path("identity/index.html").write_text("My home page")
    assert (cli(*flags).code, published("index.html")) == (2, "My home page")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "needs a contact"),
        (["--contact", "a@b.example", "--address", "my.host"], "--address"),
        (["--contact", "a@b.example", "--email", "javascript:x"], "--email"),
        (["--contact", "a@b.example", "--agent", "Googlebot"], "--agent"),
        (["--contact", "a@b.example", "--new-key"], "[signing]"),
    ],
)
def test_a_mistake_writes_nothing(cli, flags, words):
    ran = cli("identity", *flags)
    assert (ran.code, list(Path().iterdir())) == (2, [])
    assert words in ran.err


def test_the_printed_schema_accepts_every_job_in_the_docs_and_examples(cli):
    validator = Draft202012Validator(cli("schema").json)
    manuals = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]
    texts = [path.read_text("utf-8") for path in ROOT.glob("examples/**/*.toml")]
    for manual in manuals:
        texts += [part.partition("```")[0] for part in manual.read_text("utf-8").split("```toml\n")[1:]]
    jobs = [
        json.loads(json.dumps(tomllib.loads(text), default=str)) for text in texts if "[[source]]" in text
    ]
    assert len(jobs) >= 4
    for keys in jobs:
        validator.validate(keys)
    assert not validator.is_valid(jobs[0] | {"contcat": "me@example.org"})
