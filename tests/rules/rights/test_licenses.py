import json

import pytest
from multidict import CIMultiDict

from mannerly.model import Purpose
from mannerly.parse.html import Page
from mannerly.rules.rights import License, declared_license, forbids_copying, grant, spdx_id

URL = "https://site.example/a"
CC = "https://creativecommons.org"
BY = f"{CC}/licenses/by/4.0/"
LINK = f'<a href="{BY}">CC BY 4.0</a>'
MARKED = f'<a rel="license noopener" href="{BY}">CC BY 4.0</a>'


def page(html):
    return Page(html.encode(), URL, "text/html; charset=utf-8")


def json_ld(item):
    return f'<script type="application/ld+json">{json.dumps(item)}</script>'


@pytest.mark.parametrize(
    ("text", "spdx"),
    [
        (f"{CC}/licenses/by-nc-sa/4.0/deed.zh-hans", "CC-BY-NC-SA-4.0"),
        ("http://www.creativecommons.org/licenses/by/3.0/de/legalcode", "CC-BY-3.0-DE"),
        (f"{CC}/licenses/by/2.0/kr/", "CC-BY-2.0"),
        (f"{CC}/licenses/by-nd-nc/1.0", "CC-BY-NC-ND-1.0"),
        (f"{CC}/publicdomain/zero/1.0/?ref=chooser", "CC0-1.0"),
        (f"{CC}/publicdomain/mark/1.0/", "CC-PDM-1.0"),
        ("https://spdx.org/licenses/BSD-3-Clause.html", "BSD-3-Clause"),
        ("https://opensource.org/licenses/MIT", "MIT"),
        ("https://www.gnu.org/licenses/old-licenses/gpl-2.0.en.html", "GPL-2.0-only"),
        ("https://www.mozilla.org/en-US/MPL/2.0/", "MPL-2.0"),
        ("https://choosealicense.com/licenses/agpl-3.0/", "AGPL-3.0-only"),
        ("cc by-sa 4.0", "CC-BY-SA-4.0"),
        ("CC BY", "CC-BY"),
        ("CC0", "CC0-1.0"),
        (
            "Creative Commons Attribution-NonCommercial-NoDerivatives 4.0 International License",
            "CC-BY-NC-ND-4.0",
        ),
        ("Attribution 4.0 International (CC BY 4.0)", "CC-BY-4.0"),
        ("Apache License, Version 2.0", "Apache-2.0"),
    ],
)
def test_a_licence_is_known_by_its_url_or_name(text, spdx):
    assert spdx_id(text) == spdx_id(spdx) == spdx


@pytest.mark.parametrize(
    "text", ["", "our terms", "CC BY 4.0 (except photos)", f"https://other.example/{BY}", f"{CC}/licenses/"]
)
def test_other_text_is_left_as_it_is(text):
    assert spdx_id(text) == text


@pytest.mark.parametrize(
    ("html", "where"),
    [
        ('<meta name="DCTERMS.license" content="CC BY 4.0">', "meta dcterms.license"),
        (json_ld({"@graph": [{"@type": "Article", "license": {"@id": BY}}]}), "JSON-LD license"),
        (f'<link rel="license" href="{BY}"><link rel="license" href="/terms">', "link rel=license"),
        (f"<footer>© Kim. {LINK}</footer>", "link in the footer"),
        (f"<div id=footer>Text and images are available under {LINK}.</div>", "link in the footer"),
        (f"<footer><p>Icons by Lee.</p><p>{LINK}</p></footer>", "link in the footer"),
        (f"<footer>Theme by Lee. Content on this site is under {LINK}.</footer>", "link in the footer"),
        (f"<p>This work by Kim is licensed under <b>{LINK}</b>.</p>", "link in the page"),
        (f"<p>本文采用 {LINK} 许可协议。</p>", "link in the page"),
        (f"<p>이 저작물은 {LINK}에 따라 이용할 수 있습니다.</p>", "link in the page"),
        (f"<body class=has-photo><div>{MARKED}</div>", "link in the page"),
    ],
)
def test_a_page_declares_its_licence(html, where):
    declared = declared_license(URL, None, page(html))
    assert (declared.spdx, declared.evidence.partition(":")[0]) == ("CC-BY-4.0", where)


@pytest.mark.parametrize(
    "html",
    [
        f"<figure><img src=a.jpg><figcaption>Kim, {MARKED}</figcaption></figure>",
        f"<p class=wp-caption-text>Kim, {MARKED}</p>",
        f"<p>Photo: Kim ({MARKED})</p>",
        f"<p>“Harbour at dusk” by Kim is licensed under {MARKED}.</p>",
        f"<p>The photo on this page is licensed under {MARKED}.</p>",
        f"<div><img src=a.jpg>Kim, {MARKED}</div>",
        f"<footer>Header image by Kim, {LINK}</footer>",
        f"<footer>This site uses icons that are licensed under {LINK}</footer>",
        f"<footer>사진: 김, {LINK}</footer>",
        f'<div about="/a.jpg">{MARKED}</div>',
        f"<p>Many journals now choose {LINK}.</p>",
        f"<div class=comment><p>This post should be under {LINK}</p></div>",
        json_ld({"@type": "ImageObject", "license": BY}),
        json_ld({"@type": "Article", "image": {"license": BY}, "license": [None, 3, {}]}),
        '<link rel="license" type="application/rsl+xml" href="/rsl.xml"><link rel=license href>',
        '<meta name="copyright" content="© Kim">',
    ],
)
def test_a_credit_or_a_mention_is_not_the_pages_licence(html):
    assert declared_license(URL, None, page(html)) is None


def test_a_link_header_declares_a_licence():
    headers = CIMultiDict(Link=f'<{BY}>; rel="license"')
    assert declared_license(URL, headers, None) == License("CC-BY-4.0", f"Link header: {BY}")


def test_the_strictest_of_two_declarations_is_taken():
    html = f'<meta name=license content="CC0"><footer><a href="{CC}/licenses/by-nc/4.0/">terms</a></footer>'
    declared = declared_license(URL, None, page(html))
    assert declared.spdx == "CC-BY-NC-4.0"
    assert declared.evidence.endswith("also declares CC0-1.0")


def test_a_licence_without_an_id_is_known_by_its_url():
    declared = declared_license(URL, None, page("<link rel=license href=/terms>"))
    assert declared.spdx == "https://site.example/terms"


@pytest.mark.parametrize(
    "notice",
    [
        "This material may not be published, broadcast, rewritten or redistributed",
        "No part of this site may be reproduced in any form",
        "Unauthorized reproduction is prohibited",
        "Reproduction in whole or in part without permission is prohibited",
        "Do not copy without written permission",
        "未经授权，禁止转载",
        "版權所有，不得轉載",
        "未经书面许可不得复制或建立镜像",
        "무단 전재 및 재배포 금지",
        "무단복제를 금합니다",
        "記事の無断転載を禁じます",
        "Nachdruck nur mit schriftlicher Genehmigung",
        "Toute reproduction est interdite",
    ],
)
def test_a_notice_that_forbids_copying_is_quoted(notice):
    assert forbids_copying(page(f"<p>İzmir news</p><footer>© 2026 Daily. {notice}</footer>")) == notice


@pytest.mark.parametrize(
    "html",
    [
        "© 2026 Daily. All rights reserved.",
        "版权所有。转载请注明出处",
        "출처를 밝히면 전재할 수 있습니다",
        "The crash cannot be reproduced on Linux.",
        "Do not copy the lock between threads.",
        "For this type, copying is not allowed.",
        "<script>// Unauthorized copying is prohibited</script>",
    ],
)
def test_other_words_about_copying_are_no_notice(html):
    assert forbids_copying(page(html)) is None


def granted(purpose=Purpose.TRAIN, declares=None, **said):
    nothing = {"source_license": None, "source_allows": None, "notice": None}
    result = grant(purpose, declared=declares and License(declares, "meta license"), **nothing | said)
    return result.allowed, result.license


@pytest.mark.parametrize(
    ("spdx", "allowed"),
    [(spdx, True) for spdx in ("CC0-1.0", "CC-PDM-1.0", "CC-BY-4.0", "CC-BY-3.0-DE", "CC-BY-SA-2.0")]
    + [(spdx, False) for spdx in ("CC-BY-NC-4.0", "CC-BY-ND-4.0", "MIT", "https://site.example/terms")],
)
def test_a_declared_licence_must_be_an_accepted_one(spdx, allowed):
    assert granted(declares=spdx, allow_unknown=True) == (allowed, spdx)


def test_accepted_licences_are_ids_or_families_in_any_spelling():
    assert granted(declares="CC-BY-NC-4.0", accepted=["cc by-nc"])[0]
    assert not granted(declares="CC-BY-3.0", accepted=["CC-BY-4.0"])[0]


def test_the_sources_licence_holds_for_the_purposes_that_it_allows():
    source = {"source_license": "test terms", "source_allows": [Purpose.EVAL], "declares": "CC0-1.0"}
    assert granted(Purpose.EVAL, **source) == (True, "test terms")
    assert granted(Purpose.TRAIN, **source) == (False, "test terms")


def test_a_notice_excludes_only_a_page_without_a_grant():
    assert granted() == (False, None)
    assert granted(allow_unknown=True) == (True, None)
    assert granted(allow_unknown=True, notice="禁止转载") == (False, None)
    assert granted(source_license="CC BY 4.0", notice="禁止转载") == (True, "CC-BY-4.0")
    assert granted(declares="CC-BY-4.0", notice="禁止转载") == (True, "CC-BY-4.0")
