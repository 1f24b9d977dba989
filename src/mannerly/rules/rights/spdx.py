"""Licence URLs and names as SPDX ids.

Only a whole name counts: "CC BY 4.0, except photos" is not CC-BY-4.0.
"""

import re

MAX_NAME = 300
PUBLIC_DOMAIN = "public-domain"  # a bare claim, for which SPDX has no id

_CC_TERMS = ("by", "by-sa", "by-nd", "by-nc", "by-nc-sa", "by-nc-nd")
_CC_VERSION = r"[1-4]\.0|2\.[15]"
# The national ports that have an id of their own. Others take the id of their version.
_CC_PORTS = {
    "CC-BY-2.5": "AU",
    "CC-BY-3.0": "AT AU DE IGO NL US",
    "CC-BY-SA-2.0": "UK",
    "CC-BY-SA-2.1": "JP",
    "CC-BY-SA-3.0": "AT DE IGO",
    "CC-BY-ND-3.0": "DE",
    "CC-BY-NC-3.0": "DE",
    "CC-BY-NC-SA-2.0": "DE FR UK",
    "CC-BY-NC-SA-3.0": "DE IGO",
    "CC-BY-NC-ND-3.0": "DE IGO",
}
_CC_URL = re.compile(
    rf"creativecommons\.org/licenses/([a-z-]+)(?:/({_CC_VERSION})(?:/([a-z]+))?)?(?:[/?#].*)?"
)
_CC_NAME = re.compile(rf"cc ?(by(?: nc| nd| sa)*)(?: v?({_CC_VERSION})(?: ([a-z]{{2,3}}))?)?")
_SPDX_URL = re.compile(r"spdx\.org/licenses/([\w.+-]+?)(?:\.html|\.json)?", re.IGNORECASE)
_SCHEME = re.compile(r"\A(?:https?:)?(?://)?(?:www\.)?", re.IGNORECASE)

_SHORT_WORDS = [
    (re.compile(words), short)
    for words, short in {
        r"[\s_,\u2010-\u2015-]+": " ",
        r"\b(?:the|licen[cs]e|version|international|unported|generic|universal)\b": "",
        r"creative commons": "cc",
        r"attribution": "by",
        r"non ?commercial": "nc",
        r"no ?deriv(?:ative works|atives|s)": "nd",
        r"share ?alike": "sa",
    }.items()
]
_NAMES = {
    r"cc ?(?:cc)?(?:0|zero)(?: v?1\.0)?": "CC0-1.0",
    r"(?:cc )?(?:public domain mark|pdm)(?: 1\.0)?": "CC-PDM-1.0",
    r"public domain": PUBLIC_DOMAIN,
    r"mit": "MIT",
    r"apache v?2(?:\.0)?": "Apache-2.0",
}
_LISTS = r"(?:opensource\.org|choosealicense\.com)/licenses?/"
_GNU = rf"(?:gnu\.org/licenses/(?:old-licenses/)?|{_LISTS})"
# A link to a GNU licence does not say "or later", so it stands for that version only.
_SOFTWARE_URLS = {
    rf"{_LISTS}mit(?:-license)?|mit-license\.org": "MIT",
    rf"apache\.org/licenses/license-2\.0|{_LISTS}apache-2[.-]0": "Apache-2.0",
    rf"{_LISTS}bsd-2-clause": "BSD-2-Clause",
    rf"{_LISTS}bsd-3-clause": "BSD-3-Clause",
    rf"{_LISTS}0bsd": "0BSD",
    rf"{_LISTS}isc(?:-license-txt)?": "ISC",
    rf"mozilla\.org/(?:[\w-]+/)?mpl/2\.0|{_LISTS}mpl-2[.-]0": "MPL-2.0",
    rf"eclipse\.org/legal/epl-2\.0|{_LISTS}epl-2[.-]0": "EPL-2.0",
    rf"boost\.org/license_1_0|{_LISTS}bsl-1[.-]0": "BSL-1.0",
    rf"unlicense\.org|{_LISTS}unlicense": "Unlicense",
    rf"{_GNU}gpl-2[.-]0": "GPL-2.0-only",
    rf"{_GNU}gpl-3[.-]0": "GPL-3.0-only",
    rf"{_GNU}lgpl-2[.-]1": "LGPL-2.1-only",
    rf"{_GNU}lgpl-3[.-]0": "LGPL-3.0-only",
    rf"{_GNU}agpl-3[.-]0": "AGPL-3.0-only",
}
SOFTWARE_LICENSES = frozenset(_SOFTWARE_URLS.values())
_URLS = {
    r"creativecommons\.org/publicdomain/zero": "CC0-1.0",
    r"creativecommons\.org/publicdomain/mark": "CC-PDM-1.0",
    r"creativecommons\.org/licenses/publicdomain": "CC-PDDC",
    **_SOFTWARE_URLS,
    r"gnu\.org/licenses/fdl-1\.3": "GFDL-1.3-only",
    r"opendatacommons\.org/licenses/odbl": "ODbL-1.0",
    r"opendatacommons\.org/licenses/by": "ODC-By-1.0",
    r"opendatacommons\.org/licenses/pddl": "PDDL-1.0",
    r"nationalarchives\.gov\.uk/doc/open-government-licence/version/3": "OGL-UK-3.0",
}


def spdx_id(text: str) -> str:
    """The SPDX id for a licence's URL or name, or else the text as it is."""
    return recognise(text) or text


def recognise(text: str) -> str | None:
    if len(text) > MAX_NAME:
        return None
    text = _SCHEME.sub("", text.strip())
    if listed := _SPDX_URL.fullmatch(text):
        return listed[1]
    return _by_url(text.lower()) or _by_name(text.lower())


def _by_url(address: str) -> str | None:
    if " " in address:
        return None
    known = (spdx for url, spdx in _URLS.items() if re.fullmatch(rf"(?:{url})(?:[/?#.].*)?", address))
    return next(known, None) or _creative_commons(_CC_URL.fullmatch(address))


def _by_name(name: str) -> str | None:
    """A name may be given twice, as in "Attribution 4.0 (CC BY 4.0)", if both agree."""
    for words, short in _SHORT_WORDS:
        name = words.sub(short, name)
    readings = {_by_short_name(" ".join(part.split())) for part in name.removesuffix(")").split("(")}
    return readings.pop() if len(readings) == 1 else None


def _by_short_name(name: str) -> str | None:
    known = (spdx for pattern, spdx in _NAMES.items() if re.fullmatch(pattern, name))
    if name.startswith("by "):
        name = "cc " + name
    return next(known, None) or _creative_commons(_CC_NAME.fullmatch(name))


def _creative_commons(found: re.Match[str] | None) -> str | None:
    if not found:
        return None
    terms = found[1].replace(" ", "-").replace("nd-nc", "nc-nd")  # version 1.0 had them the other way round
    if terms not in _CC_TERMS:
        return None
    spdx = "-".join(filter(None, ["CC", terms.upper(), found[2]]))
    port = (found[3] or "").upper()
    return f"{spdx}-{port}" if port in _CC_PORTS.get(spdx, "").split() else spdx
