"""What a page looks like once its scripts have run, and what it costs when they misbehave."""

# ruff: noqa: E501 (the pages are written inline)

from dataclasses import replace

import psutil
import pytest

from mannerly.errors import Denied, Unreachable
from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.render import renderer, traffic, visit
from support.apps import app, load, script
from support.sites import Reply, json, page

MORE = "let at = 0; const more = () => fetch('/api?at=' + at++).then(r => r.json())"


def numbers(last, each=1):
    def answer(call):
        at = int(urls.param(call.url, "at"))
        return json([f"Tea {at * each + n}" for n in range(each)] if at <= last else [])

    return answer


def teas(count):
    return [f"Tea {n}" for n in range(count)]


def test_whatever_a_page_waits_for_has_come(stage):
    stage.routes = {
        "/slow": json(["fetch"], delay=0.3),
        "/module.js": script("export default 'module'"),
        "/worker.js": script("fetch('/slow').then(() => postMessage('worker'))"),
    }
    code = """
        fetch('/slow', {signal: AbortSignal.timeout(100)}).then(r => r.json()).then(show);
        fetch('/unread');
        import('/module.js').then(one => show([one.default]));
        new Worker('/worker.js').onmessage = event => show([event.data]);
        setTimeout(() => show(['timer']), 4000);
        requestAnimationFrame(() => show(['frame']));
        requestIdleCallback(() => show(['idle']));
        new IntersectionObserver(([one]) => one.isIntersecting && show(['seen'])).observe(near);
        new IntersectionObserver(([one]) => one.isIntersecting && show(['unseen'])).observe(far);
        new ResizeObserver(([one]) => show(['width ' + one.contentRect.width])).observe(near);
        alert('!'); if (!confirm('?') && document.visibilityState == 'visible') show(['dialog']);"""
    more = '<hr id=near style="width: 70px"><hr id=far style="margin-top: 9000px">'
    found = stage.cards(app(code, more))
    assert sorted(found) == [
        "dialog",
        "fetch",
        "frame",
        "idle",
        "module",
        "seen",
        "timer",
        "width 70",
        "worker",
    ]


def test_a_page_that_never_rests_is_taken_as_it_is(stage):
    code = "show(['a']); setInterval(() => { document.body.append('.'); fetch('/poll?' + Date.now()) }, 2000)"
    assert stage.cards(app(code)) == ["a"]
    assert len(stage.calls) <= 11


def test_a_page_that_loads_on_by_itself_is_waited_for_but_not_for_ever(stage):
    code = f"{MORE}.then(show); setInterval(more, 3000)"
    stage.routes = {"/api": numbers(8)}
    assert stage.cards(app(f"show(['Tea']); {code}")) == ["Tea", *teas(9)]
    stage.routes = {"/api": numbers(999)}
    assert "still loading more" in stage.render(app(code)).fault


def test_a_clock_is_nothing_new(stage):
    code = "show(['a']); setInterval(() => clock.textContent = Date.now(), 1000)"
    assert stage.cards(app(code, "<p id=clock>0</p><button>More</button>"), items="", click="button") == ["a"]


def test_a_page_that_says_it_is_loading_gets_real_time(stage):
    code = """const keys = {name: 'PBKDF2', hash: 'SHA-256', salt: new Uint8Array(8), iterations: 1e5};
        crypto.subtle.importKey('raw', keys.salt, 'PBKDF2', false, ['deriveBits'])
            .then(key => crypto.subtle.deriveBits(keys, key, 256)).then(() => { note.remove(); show(['a']) })"""
    assert stage.cards(app(code, "<p id=note>Loading…</p>"), home="https://shop.test") == ["a"]


def test_shadow_roots_are_shown_with_their_slots_filled(stage):
    code = """customElements.define('tea-card', class extends HTMLElement { connectedCallback() {
        this.attachShadow({mode: 'closed'}).innerHTML = '<p class=card><slot name=a></slot>, <slot>none</slot></p>' }})"""
    assert stage.cards(app(code, "<tea-card><b slot=a>Assam</b></tea-card>")) == ["Assam, none"]


def test_the_stored_page_is_utf_8_and_its_links_lead_where_they_did(stage):
    code = "history.replaceState(0, '', '/teas/'); document.body.innerHTML += '<a href=black class=card>\\u2615 чай</a>'"
    sent = Reply(f"<meta charset=koi8-r><body><script>{code}</script>".encode("koi8-r"), type="text/html")
    rendered = stage.render(replace(sent, headers={"ETag": '"1"'}))
    read = Page(rendered.body, "http://shop.test/", rendered.headers["Content-Type"])
    assert (read.text(), read.resolve("black")) == ("☕ чай", "http://shop.test/teas/black")
    assert "ETag" not in rendered.headers


def test_no_page_sees_what_an_earlier_one_kept(stage):
    code = """show([[localStorage.a, sessionStorage.a, document.cookie, name].join('')]);
              localStorage.a = sessionStorage.a = name = 'x'; document.cookie = 'b=1'; onpagehide = () => localStorage.a = 'y';"""
    reply = app(code, headers={"Set-Cookie": "csrf=7"})
    assert [stage.cards(reply, path) for path in ("/", "/next", "/#/a", "/#/b")] == [["csrf=7"]] * 4


def test_a_request_goes_as_the_script_made_it_but_for_the_browsers_name(stage):
    stage.routes = {"/old": Reply(status=307, headers={"Location": "/api"}), "/api": json(["a"])}
    code = """fetch('/old', {method: 'POST', body: 'é', headers: {'X-Key': 'k'}}).then(r => r.json()).then(show);
              fetch('/cart', {method: 'DELETE'})"""
    assert stage.cards(app(code)) == ["a"]
    assert [(call.method, call.body, call.headers["X-Key"]) for call in stage.calls] == [
        ("POST", "é".encode(), "k")
    ] * 2
    assert not any(name.lower().startswith(("user-agent", "sec-ch")) for name in stage.calls[0].headers)


@pytest.mark.parametrize(
    ("code", "target"),
    [("location = '/next#/a'", "/next#/a"), ("location.hash = '/home'; show(['a'])", "/#/home")],
)
def test_a_script_that_leaves_is_a_redirect(stage, code, target):
    assert stage.render(app(code)).redirect == f"http://shop.test{target}"
    assert stage.calls == []


def test_a_page_that_is_read_before_it_leaves_is_kept(stage):
    code = "show(['tea '.repeat(60)]); setTimeout(() => location = '/signed-out', 3000)"
    assert len(stage.cards(app(code))) == 1


def test_wait_for_outlasts_the_usual_quiet_and_a_start_must_have_it(stage):
    late = app("setTimeout(() => show(['late']), 40000)", "<h1>Teas</h1>")
    assert stage.cards(late, wait_for=".card") == ["late"]
    assert "`wait_for` matched nothing" in stage.render(late, wait_for="table").fault
    assert stage.render(late, wait_for="table", is_start=False).fault is None


@pytest.mark.parametrize("before", ["", "app.innerHTML = '';"], ids=["added", "replaced"])
def test_clicks_go_on_until_nothing_new_comes(stage, before):
    stage.routes = {"/api": numbers(2, each=6)}
    code = f"{MORE}.then(names => {{ {before} show(names) }}); more()"
    assert stage.cards(app(code, "<button onclick=more()>More</button>"), click="button") == teas(18)


def test_items_that_vanish_and_are_not_named_are_not_lost_in_silence(stage):
    stage.routes = {"/api": numbers(2, each=10)}
    code = f"{MORE}.then(names => {{ if (names[0]) app.innerHTML = ''; show(names) }}); more()"
    rendered = stage.render(app(code, "<button onclick=more()>More</button>"), items="", click="button")
    assert "name its items with `each`" in rendered.fault


@pytest.mark.parametrize(
    "trigger",
    [
        "new IntersectionObserver(([one]) => one.isIntersecting && more()).observe(end)",
        "onscroll = () => innerHeight + scrollY > document.body.offsetHeight - 9 && more()",
    ],
    ids=["observer", "event"],
)
def test_scrolls_go_on_until_nothing_new_comes(stage, trigger):
    stage.routes = {"/api": numbers(3)}
    tall = "<style>.card { height: 2000px }</style><hr id=end>"
    assert stage.cards(
        app(f"{MORE}.then(show); more().then(() => {{ {trigger} }})", tall), scroll=True
    ) == teas(4)


def test_a_list_that_reuses_its_rows_gives_them_all(stage):
    box = """<div id=box style="height: 200px; overflow: auto"><div style="height: 1000px">
             <p class=card></p><p class=card></p><p class=card></p></div></div>"""
    code = """(box.onscroll = () => box.querySelectorAll('p').forEach(
                  (row, n) => row.textContent = 'Tea ' + Math.min(9, n + Math.floor(box.scrollTop / 100))))()"""
    assert list(dict.fromkeys(stage.cards(app(code, box), scroll=True))) == teas(10)


@pytest.mark.parametrize(
    ("how", "limit"), [({"click": "button"}, "3 clicks"), ({"scroll": True}, "3 scrolls")]
)
def test_endless_moves_stop_at_their_limit_and_keep_what_came(stage, monkeypatch, how, limit):
    monkeypatch.setattr(visit, "MOST_CLICKS", 3)
    monkeypatch.setattr(visit, "MOST_SCROLLS", 3)
    code = "let at = 0; (onscroll = onclick = () => show(['Tea ' + at++]))()"
    rendered = stage.render(app(code, "<button>More</button>"), **how)
    assert limit in rendered.fault
    assert b"Tea 3" in rendered.body


@pytest.mark.parametrize(
    ("url", "outcome", "is_fault"),
    [
        ("/api", Reply(status=500), True),
        ("/api", Unreachable("http://shop.test/api", "no answer"), True),
        ("/api", Reply(status=404), False),
        ("/api", Denied("http://shop.test/api", "robots.txt"), False),
        ("http://ads.test/api", Unreachable("http://ads.test/api", "no such host"), False),
    ],
)
def test_a_failed_request_is_a_fault_and_a_denied_or_missing_one_a_lack(stage, url, outcome, is_fault):
    stage.routes = {"/api": outcome}
    rendered = stage.render(app("show(['a']);" + load(url)))
    assert "/api" in (rendered.fault if is_fault else rendered.lack)
    assert bool(rendered.fault) == is_fault


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("for (let n = 0; n < 50; n++) fetch('/' + n)", "more than 20 requests"),
        ("app.textContent = 'x'.repeat(2e6)", "past 1,000,000 bytes"),
        (
            "const all = []; for (let n = 0; n < 6; n++) all.push(new Uint8Array(1e8).fill(1)); for (;;);",
            "memory",
        ),
    ],
    ids=["requests", "size", "memory"],
)
def test_a_page_past_a_limit_costs_only_itself(stage, monkeypatch, code, why):
    monkeypatch.setattr(traffic, "MOST_REQUESTS", 20)
    monkeypatch.setattr(renderer, "MOST_MEMORY", 2**29)
    assert why in stage.render(app(code)).fault
    assert stage.cards(page("Next", body="<p class=card>b</p>")) == ["b"]


@pytest.mark.parametrize(
    ("victim", "fault"), [("--type=renderer", "tab crashed"), ("", None)], ids=["tab", "browser"]
)
def test_a_crashed_tab_costs_its_page_and_a_crashed_browser_nothing(stage, victim, fault):
    def crash(_call):
        stage.routes["/api"] = json(["a"])
        browser = psutil.Process(pid)
        for process in (
            [one for one in browser.children(True) if victim in " ".join(one.cmdline())]
            if victim
            else [browser]
        ):
            process.kill()
        return json(["a"])

    stage.cards(app("show(['warm'])"))
    pid, stage.routes = stage.renderer._idle[0].browser._process.pid, {"/api": crash}
    rendered = stage.render(app(load("/api")))
    assert fault in rendered.fault if fault else b'card">a<' in rendered.body


def test_a_pager_that_patches_its_rows_gives_them_all(stage):
    card = "<div class=card><b></b><a href=/cart><img src=/cart.svg></a></div>"
    code = """let p = 0; const draw = () => { forth.disabled = p == 2;
              document.querySelectorAll('b').forEach((name, n) => name.textContent = 'Tea ' + (3 * p + n)) };
              forth.onclick = () => { p++; draw() }; draw()"""
    cards = stage.cards(app(code, card * 3 + "<button id=forth>Next</button>"), click="#forth")
    assert cards == [f"Tea {n}" for n in range(9)]


def test_an_item_whose_picture_loads_late_is_one_item(stage):
    cards = "".join(f"<div class=card style=height:900px>{n}<img src=/blank.gif></div>" for n in range(6))
    code = """const late = new IntersectionObserver(
                  all => all.forEach(one => one.isIntersecting && (one.target.src = '/' + Math.random())));
              document.querySelectorAll('img').forEach(image => late.observe(image))"""
    assert stage.cards(app(code, cards)) == list("012345")
    assert not stage.page.scrolls_on
    assert stage.cards(app(code, cards), scroll=True) == list("012345")


def test_a_placeholder_and_a_fallback_are_no_items(stage):
    code = """show(['a']); more.onclick = () => { more.hidden = true; show(['Loading...']);
              setTimeout(() => { app.lastChild.remove(); show(['b']) }, 800) }"""
    rest = "<button id=more>More</button><noscript><p class=card>a</p></noscript>"
    assert stage.cards(app(code, rest), click="#more") == ["a", "b"]


def test_items_that_have_all_gone_are_put_back_where_they_stood(stage):
    code = "app.innerHTML = '<ul><li>a<li>b</ul>'; forth.onclick = () => app.innerHTML = 'No more'"
    page = stage.render(app(code, "<button id=forth>Next</button>"), items="#app > ul > li", click="#forth")
    assert [node.text() for node in Page(page.body, "http://shop.test/").tree.css("#app > ul > li")] == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(("outer", "inner"), [("a", "a"), ("p", "div"), ("button", "button")])
def test_what_only_a_script_can_nest_stays_nested(stage, outer, inner):
    code = f"""const card = app.appendChild(document.createElement('{outer}')); card.className = 'card';
               card.append('a', Object.assign(document.createElement('{inner}'), {{textContent: 'b'}}), 'c')"""
    assert stage.cards(app(code)) == ["abc"]


def test_a_login_that_cuts_scrolling_short_is_a_fault(stage):
    stage.routes["/api"] = Reply(status=401)
    assert "401" in stage.render(app("show(['a']); onscroll = () => fetch('/api')"), scroll=True).fault
