"""OAuth client credentials."""

from pathlib import Path

import pytest

from support.servers import OAuthProvider
from support.sites import Reply, json, redirect

SECRET = "made-up: secret+/%"


@pytest.fixture(scope="module")
def provider():
    with OAuthProvider(SECRET) as server:
        yield server


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("SECRET", SECRET)


def source(api, token_url, more=""):
    return f"""kind = "api"
        start = "{api.url}/teas?page=1"
        oauth = {{ token_url = "{token_url}", client_id = "etl", client_secret = "${{SECRET}}" {more} }}
        paginate = {{ by = "page", param = "page" }}
        extract.each = "$.items[*]"
    """


def grant(visit):
    return json({"access_token": f"made-up-token-{visit.at}", "token_type": "Bearer"})


@pytest.mark.parametrize("more", ["", ', client_auth = "body", scope = "read"'])
def test_a_real_provider_gives_a_token_and_renews_it(provider, crawl, cli, either_store, more):
    assert crawl(source=source(provider, provider.url + "/o/token/", more)).column("id") == [1, 2, 3, 4]
    lines = cli("audit").lines
    assert [line["status"] for line in lines if line["method"] == "POST"] == [200, 200]
    assert [line["status"] for line in lines].count(401) == 1
    assert cli("audit", "--check").code == 0
    assert not any(b"made-up" in file.read_bytes() for file in Path().iterdir())


def test_a_wrong_secret_is_told_and_the_right_one_goes_on(provider, crawl, monkeypatch):
    job = source(provider, provider.url + "/o/token/")
    monkeypatch.setenv("SECRET", "another-secret")
    assert "invalid_client; check `client_id` and `client_secret`" in crawl(source=job, code=3).err
    monkeypatch.setenv("SECRET", SECRET)
    assert len(crawl(source=job).rows) == 4


def test_a_wrong_scope_is_told(provider, crawl):
    assert (
        "check `scope`"
        in crawl(source=source(provider, provider.url + "/o/token/", ', scope = "x"'), code=3).err
    )


def test_inspect_gets_a_token(site, cli):
    site["/token"] = grant
    site["/teas"] = lambda visit: json(
        {"items": [{"id": 1}]}, status=200 if visit.headers["Authorization"] else 401
    )
    Path("job.toml").write_text(f'[[source]]\nrate = "unlimited"\n{source(site, site.url + "/token")}')
    assert "1 row" in cli("inspect", "job.toml").out
    assert len(site.visits("/token")) == 1


def test_a_second_401_is_a_refusal(site, crawl):
    site["/token"], site["/teas"] = grant, Reply("no", 401)
    crawl(source=source(site, site.url + "/token"), code=3)
    assert [visit.path for visit in site.pages] == ["/token", "/teas", "/token", "/teas"]


def test_a_token_stays_at_the_origin_and_an_echo_is_hidden(site, new_site, crawl):
    provider, other = new_site(), new_site()
    provider["/token"], other["/teas"] = grant, json({"items": []})
    site["/teas"] = lambda visit: (
        json({"items": [{"you": visit.headers["Authorization"]}]})
        if visit.query["page"] == "1"
        else redirect(other.url + "/teas")
    )
    done = crawl("--hosts", "127.0.0.3", source=source(site, provider.url + "/token"))
    assert done.column("you") == ["Bearer HIDDEN-SECRET"]
    assert [visit.headers["Authorization"] for visit in other.pages] == [None]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (redirect("/elsewhere", 307), "a secret follows no redirect"),
        (Reply("<h1>Sign in</h1>"), "with no access_token"),
        (json({"access_token": "a\r\nb"}), "with no access_token"),
        (json({"access_token": "abc", "token_type": "mac"}), "only bearer tokens"),
    ],
)
def test_an_answer_without_a_token_is_told(site, crawl, reply, message):
    site["/token"] = reply
    assert message in crawl(source=source(site, site.url + "/token"), code=3).err
    assert site.targets == ["/token"]


def test_robots_txt_holds_for_the_token_too(site, crawl):
    site.robots("User-agent: *", "Disallow: /token")
    assert "no token from" in crawl(source=source(site, site.url + "/token"), code=3).err
    assert not site.pages


def test_any_worker_gets_a_token_whoever_holds_the_provider(site, new_site, crawl, either_store):
    provider = new_site()
    provider["/token"] = grant
    site["/teas"] = lambda visit: json({"items": [{"id": 1}] * (visit.query["page"] == "1")})
    assert len(crawl("--workers", 2, source=source(site, provider.url + "/token")).rows) == 1
    assert all(visit.headers["Authorization"].startswith("Bearer made-up") for visit in site.pages)
