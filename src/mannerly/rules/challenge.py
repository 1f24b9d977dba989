"""Recognise a bot challenge, whatever its status.

A false alarm pauses a whole site, so markup counts only where nothing but an interstitial has it: as real
tags and not as quoted text, on a page with next to nothing to read. A vendor's script alone does not count.
"""

import re
from dataclasses import dataclass

from mannerly.model import Headers
from mannerly.parse.html import Page, TooDeep

MAX_INTERSTITIAL_TEXT = 2000
"""Characters that a reader sees. A page with more has something of its own to say."""
MAX_INTERSTITIAL_BYTES = 500_000

_SMALL_BYTES, _FEW_LINKS = 16_384, 8
_WAITING_TITLE = re.compile(
    rb"<title>\s*(?:Just a moment|Attention Required|Pardon Our Interruption|Human Verification"
    rb"|Access to this page has been denied|Client Challenge|Making sure you|DDoS-Guard)"
)
_BY_HEADER = {
    "cf-mitigated": {"challenge": "Cloudflare challenge"},
    "x-amzn-waf-action": {"challenge": "AWS WAF challenge", "captcha": "AWS WAF captcha"},
    "x-vercel-mitigated": {"challenge": "Vercel challenge"},
    "sg-captcha": {"challenge": "SiteGround captcha"},
}


@dataclass(frozen=True, slots=True)
class _Interstitial:
    name: str
    hints: tuple[bytes, ...]
    """Bytes that make it worth parsing the page."""
    selector: str = ""
    script: str = ""
    """A pattern for an inline script. This or the selector is the proof."""


_INTERSTITIALS = (
    _Interstitial(
        "Cloudflare challenge",
        (b"_cf_chl", b"cf-browser-verification", b"/orchestrate/"),
        'form#challenge-form[action*="__cf_chl"], .cf-browser-verification, '
        'script[src^="/cdn-cgi/challenge-platform/"][src*="/orchestrate/"]',
        r"\b_cf_chl_opt\s*=",
    ),
    _Interstitial("AWS WAF challenge", (b"gokuProps",), script=r"window\.gokuProps\s*="),
    _Interstitial(
        "DataDome captcha",
        (b"captcha-delivery.com",),
        'script[src*="//ct.captcha-delivery.com/"], iframe[src*=".captcha-delivery.com/"]',
    ),
    _Interstitial(
        "HUMAN (PerimeterX) captcha",
        (b"px-captcha",),
        'meta[content="px-captcha"], #px-captcha:not(form *)',
    ),
    _Interstitial(
        "Imperva challenge",
        (b"_Incapsula_Resource", b"reeseSkipExpirationCheck"),
        'iframe#main-iframe[src*="_Incapsula_Resource"], '
        'head:has(> script[src*="_Incapsula_Resource"]):not(:has(title)) + body:not(:has(*))',
        r"\breeseSkipExpirationCheck\s*=",
    ),
    _Interstitial(
        "Akamai challenge",
        (b"sec-if-cpt-container", b"sec-cpt-if", b"bm-verify="),
        '#sec-if-cpt-container, iframe#sec-cpt-if, meta[http-equiv][content*="bm-verify="]',
    ),
    _Interstitial("Sucuri challenge", (b"sucuri_cloudproxy_js",), script=r"\bsucuri_cloudproxy_js\s*="),
    _Interstitial(
        "DDoS-Guard challenge",
        (b"ddos-guard/js-challenge",),
        'script[src*="/.well-known/ddos-guard/js-challenge/"]',
    ),
    _Interstitial("Anubis challenge", (b"anubis_challenge",), "script#anubis_challenge"),
    _Interstitial("Fastly challenge", (b"/_fs-ch-",), 'link[href^="/_fs-ch-"][rel="stylesheet"]'),
)


def challenge(status: int, headers: Headers, body: bytes) -> str | None:
    """The name of the challenge that this response is, if it is one."""
    for header, names in _BY_HEADER.items():
        if header in headers and (name := names.get(headers[header].strip().lower())):
            return name
    if status == 402:
        return "payment required"
    if len(body) > MAX_INTERSTITIAL_BYTES or (status < 300 and _is_plainly_a_page(body)):
        return None
    suspects = [each for each in _INTERSTITIALS if any(clue in body for clue in each.hints)]
    return _proven(suspects, body) if suspects else None


def _is_plainly_a_page(body: bytes) -> bool:
    """Spares nearly every success a search. An interstitial has a known title, or is little but a script."""
    if _WAITING_TITLE.search(body, 0, 2048):
        return False
    if len(body) > _SMALL_BYTES or body.count(b"<a ") > _FEW_LINKS:
        return True
    return b"<script" not in body and b"<iframe" not in body


def _proven(suspects: list[_Interstitial], body: bytes) -> str | None:
    if not body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") or b"<![CDATA[<" in body:
        return None  # JSON, text or a feed that quotes one
    try:
        page = Page(body, "", "text/html; charset=utf-8")
    except TooDeep:
        return None
    scripts = [node.text() for node in page.tree.css('script:not([type*="json"])')]
    for suspect in suspects:
        in_tags = suspect.selector and page.tree.css_first(suspect.selector) is not None
        in_script = suspect.script and any(re.search(suspect.script, script) for script in scripts)
        if in_tags or in_script:
            return suspect.name if len(page.text()) <= MAX_INTERSTITIAL_TEXT else None
    return None
