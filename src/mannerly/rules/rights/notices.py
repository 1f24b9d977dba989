"""Notices that forbid copying.

A bare "All rights reserved" is not one. It states what the law says of any page without a licence, and it
stands in the templates of openly licensed sites too.
"""

import re

from mannerly.parse.html import Page
from mannerly.text import quotable

CONTEXT = 80  # characters of the sentence that are quoted on each side

_GAP = r"[^.。!?\n]"
_COPIED = r"(?:reproduced|copied|republished|redistributed|reprinted)"
_COPYING = r"(?:reproduction|copying|republication|republishing|redistribution|duplication|reprinting)"
_WORK = r"(?:material|content|article|publication|(?:web ?)?site|page|work|text|story|document|book)s?"
_PERMISSION = rf"without{_GAP}{{0,50}}(?:permission|consent|authori[sz]ation)"
_BANNED = r"(?:prohibited|forbidden|not (?:permitted|allowed))"

# Each pattern is compiled and tried only on text that holds one of its clues.
_NOTICES = {
    "reproduced copied republished redistributed reprinted": (
        rf"\b(?:this|these|our|the|its) {_WORK}\b{_GAP}{{0,80}}"
        rf"\b(?:may|must|shall) not be {_GAP}{{0,60}}{_COPIED}"
        rf"|\b(?:not|cannot) (?:to )?be {_GAP}{{0,60}}{_COPIED}{_GAP}{{0,120}}{_PERMISSION}"
        rf"|\bno (?:part|portion) of {_GAP}{{0,80}}(?:may|shall|can) be {_GAP}{{0,40}}{_COPIED}"
    ),
    "prohibited forbidden permitted allowed": (
        rf"\bunauthori[sz]ed {_GAP}{{0,40}}{_COPYING}{_GAP}{{0,120}}{_BANNED}"
        rf"|\b{_COPYING}{_GAP}{{0,100}}"
        rf"(?:{_PERMISSION}|\b{_WORK}\b|in whole or|in any form){_GAP}{{0,60}}{_BANNED}"
        rf"|(?:^|(?<=[.\n])) ?{_COPYING} (?:is |are )?(?:strictly |expressly )?{_BANNED}"
    ),
    "reproduc republi redistribut reprint copy": (
        rf"\b(?:do not|may not|no) (?:copy|reproduce|republish|redistribute|reprint|{_COPYING})\b"
        rf"{_GAP}{{0,80}}{_PERMISSION}"
        rf"|\bdo not (?:copy or )?(?:republish|redistribute|reprint|reproduce this {_WORK})\b"
    ),
    "转载 轉載 复制 複製 摘编 翻印 翻录": (
        r"(?:禁止|严禁|嚴禁|不得|谢绝|謝絕|请勿|請勿)[^。,，\n]{0,16}(?:转载|轉載|摘编|翻印)"
        rf"|未[经經]{_GAP}{{0,30}}(?:禁止|严禁|嚴禁|不得|请勿|請勿){_GAP}{{0,16}}(?:复制|複製)"
        r"|(?:转载|轉載|复制|複製|翻印|翻录)必究"
    ),
    "무단 재배포": (
        rf"무단\s?(?:으로\s?)?(?:전재|복제|복사|배포|도용)"
        rf"{_GAP}{{0,40}}(?:금지|금합|금함|금한|禁|수 없)|재배포\s?금지"
    ),
    "無断": rf"無断{_GAP}{{0,6}}(?:転載|複製|複写){_GAP}{{0,30}}(?:禁|お断り)|禁無断転載",
    "nachdruck vervielfältigung": (
        rf"(?:nachdruck|vervielfältigung){_GAP}{{0,80}}"
        rf"(?:verboten|untersagt|nur mit {_GAP}{{0,30}}genehmigung)"
    ),
    "interdite": rf"reproduction{_GAP}{{0,100}}interdite",
    "prohibida": r"prohibida (?:su|la) reproducción",
}
_SENTENCE_END = re.compile(r"[.!?]\s|[。\n]")


def forbids_copying(page: Page) -> str | None:
    """The sentence in which a page forbids copying, if it has one."""
    metas = [content for name, content in page.metas if name.endswith(("copyright", "rights"))]
    text = "\n".join([page.text(), *metas])
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    for hints, pattern in _NOTICES.items():
        if any(clue in lowered for clue in hints.split()) and (found := re.search(pattern, lowered)):
            start, end = found.span()
            before = _SENTENCE_END.split(text[max(0, start - CONTEXT) : start])[-1]
            after = _SENTENCE_END.split(text[end : end + CONTEXT])[0]
            return quotable((before + text[start:end] + after).strip())
    return None
