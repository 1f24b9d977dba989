"""Personal data becomes placeholders; numbers and addresses that only look like it stay.

Every pattern has a bounded length and looks a bounded way around itself, so time is linear.
Edges are ASCII classes, never `\\b`, because Chinese and Korean put letters flush against a number.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import date

from mannerly import extras
from mannerly.corpus.code_spans import Span, code_spans
from mannerly.errors import UsageError

KINDS = ("email", "phone", "card", "id")
CONTEXT = 120
"""How many characters before a match may bear on it."""

# Full-width forms, odd spaces and hyphens are searched as ASCII. One for one, so positions hold.
# The full-width comma is left out: it parts clauses, never digits.
_FOLDED = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if code != 0xFF0C}
    | dict.fromkeys([0xA0, 0x2009, 0x202F, 0x3000], ord(" "))
    | dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2212], ord("-"))
)


_STARS_WITHIN = re.compile(
    r"[^\s*]\*\*?(?:@|[\w.+-]{1,64}@|[ .)-]{0,2}\d)|[@\d][ .-]?\*\*?\w|@[\w.-]{1,64}\*"
)


def mask(text: str, kinds: Collection[str] = KINDS) -> tuple[str, Counter[str]]:
    """The text with placeholders such as `[email]`, and how many of each kind it got."""
    if unknown := sorted(set(kinds) - set(KINDS)):
        raise UsageError(f"Cannot mask {unknown[0]!r}. Choose from: {', '.join(KINDS)}.")
    folded = text.translate(_FOLDED)
    found = [*_found(folded, kinds), *_across_emphasis(folded, kinds)]
    pieces, counts, position = [], Counter[str](), 0
    for (start, end), kind in sorted(found, key=lambda hit: (hit[0][0], -hit[0][1])):
        if start >= position:
            pieces += [text[position:start], f"[{kind}]"]
            counts[kind] += 1
        position = max(position, end)
    return "".join(pieces) + text[position:], counts


def _found(text: str, kinds: Collection[str]) -> list[tuple[Span, str]]:
    return [(span, kind) for kind, find in _FINDERS.items() if kind in kinds for span in find(text)]


def _across_emphasis(text: str, kinds: Collection[str]) -> Iterator[tuple[Span, str]]:
    """What Markdown's stars cut in two, as in `**ann**@example.org`."""
    if not _STARS_WITHIN.search(text):
        return
    places = [star.start() - n for n, star in enumerate(re.finditer(r"\*", text))]
    for (start, end), kind in _found(text.replace("*", ""), kinds):
        before, up_to_end = bisect(places, start), bisect(places, end - 1)
        if before < up_to_end:
            yield (start + before, end + up_to_end), kind


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - CONTEXT) : match.start()]


_ALNUM = "A-Za-z0-9À-ÖØ-öø-ɏΑ-ώЀ-ӿ"
_EMAIL = re.compile(
    rf"(?<![{_ALNUM}])[{_ALNUM}](?:[{_ALNUM}_%+-]|[.'](?=[{_ALNUM}_])){{0,63}}+"
    rf"@(?:[{_ALNUM}-]{{1,63}}+\.){{1,8}}(?P<top>xn--[a-z0-9-]{{2,59}}|[A-Za-z]{{2,24}}|[а-я]{{2,8}})(?![A-Za-z0-9])"
)
_LOGIN_BEFORE = re.compile(
    r"(?:\b(?:ssh|ssh-copy-id|sftp|mosh)(?: +-(?!C )\S+(?: +[^-\s]\S*)?)* +"  # a command and its options
    r"|://[^\s/@]*)\Z",  # the user part of a URL
    re.ASCII,
)
_REMOTE_PATH = re.compile(r":(?:~|[\w.-]{0,100}(?:/|\.git))", re.ASCII)
_FILE_ENDINGS = re.compile(r"png|jpe?g|gif|svg|webp|avif|js|css|json|html?|txt|service|socket|timer")
_BEFORE_EXPRESSION = ("= ", "(", "return ", "+ ", "* ")
_COMMON_TOPS = re.compile(r"[a-z]{2}|com|org|net|edu|gov|mil|int|info|biz|name|dev|app|xyz|email|online")


def _emails(text: str) -> Iterator[Span]:
    if "@" not in text:
        return
    code_edges = [edge for span in code_spans(text) for edge in span]
    for match in _EMAIL.finditer(text):
        in_code = bisect(code_edges, match.start()) % 2 == 1
        if _is_mailbox(match, in_code):
            yield match.span()


def _is_mailbox(match: re.Match[str], in_code: bool) -> bool:
    """As opposed to a login (`git@host:path`), a file (`logo@2x.png`) or a product (`x@self.weight`)."""
    text, top = match.string, match["top"].lower()
    if match[0].startswith("git@") or _FILE_ENDINGS.fullmatch(top) or _LOGIN_BEFORE.search(_before(match)):
        return False
    if _REMOTE_PATH.match(text, match.end()):
        return False
    if not in_code:
        return True
    if text.startswith(":", match.end()) and re.search(r"\b(?:scp|rsync|sshfs) .*\Z", _before(match)):
        return False
    return bool(_COMMON_TOPS.fullmatch(top)) or not _before(match).endswith(_BEFORE_EXPRESSION)


_PHONE = re.compile(
    r"(?<![A-Za-z0-9+])(?:\(\+[1-9]\d{0,2}\)|\+[1-9]|(?<![.,/-])(?<!\d )00[1-9](?=\d{0,2}[ -]))"
    r"(?:(?:\)?[ .-]?\(?| - |/)\d){6,16}",
    re.ASCII,
)
_NUMBER_END = re.compile(r"\d(?![A-Za-z0-9]|[.,]\d)", re.ASCII)
_DECIMAL = re.compile(r"\+\d+\.\d+")
_THOUSANDS = re.compile(r"\+\d{1,3}(?:[ .]\d{3})+")


def _phones(text: str) -> Iterator[Span]:
    for match in _PHONE.finditer(text):
        # The pattern may run on into the next number, so try each place where a group of digits ends.
        ends = [end for end in range(match.end(), match.start() + 7, -1) if _NUMBER_END.match(text, end - 1)]
        for strict in (True, False):
            if end := next((end for end in ends if _is_phone(text[match.start() : end], strict)), None):
                yield match.start(), end
                break


def _is_phone(written: str, strict: bool) -> bool:
    """Strictly, a number in an assigned range; else one of the right length, grouped like a phone's."""
    with extras.needs("corpus", "Masking phone numbers"):
        import phonenumbers

    if _DECIMAL.fullmatch(written):
        return False
    try:
        number = phonenumbers.parse("+" + re.sub(r"\D", "", written).removeprefix("00"))
    except phonenumbers.NumberParseException:
        return False
    if strict:
        return phonenumbers.is_valid_number(number)
    grouped = "+" in written and len(re.findall(r"\d+", written)) > 2 and not _THOUSANDS.fullmatch(written)
    length = phonenumbers.is_possible_number_with_reason(number)
    return grouped and "." not in written and length == phonenumbers.ValidationResult.IS_POSSIBLE


# Not part of a word, a decimal, an amount, a path or a longer code.
_ALONE = r"(?<![A-Za-z0-9_$€£¥])(?<!\d[.-])(?<![A-Za-z0-9]/)(?:{})(?![A-Za-z0-9_]|[.-]\d)"
_CARD = re.compile(
    _ALONE.format(
        r"(?=[2-6])(?:\d{14,19}|\d{4}([ -])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{4}(?P<more>\1\d{3})?))"
    ),
    re.ASCII,
)
_ISSUED = re.compile(
    r"(?:4\d|5[0-8]|2[2-7])\d{14}"  # Visa; Mastercard, Maestro and Mir
    r"|3[47]\d{13}|3[068]\d{12}|35\d{14}"  # American Express, Diners Club, JCB
    r"|6\d{15}|62\d{15,17}"  # Discover, RuPay, UnionPay
)
_ISSUED_LONG = re.compile(r"(?:4\d|5[06-8]|6\d|35|22)\d{17}")  # Visa, Maestro, Discover, JCB, Mir
_CARD_WORDS = re.compile(r"card|visa|maestro|karte|carte|tarjeta|cartão|карт|卡|カード|카드", re.IGNORECASE)


def _cards(text: str) -> Iterator[Span]:
    for match in _CARD.finditer(text):
        # Nineteen bare digits are mostly a 64-bit id, and one in ten of those passes Luhn's check.
        if _is_card(match[0], may_be_long=bool(match["more"] or _CARD_WORDS.search(_before(match)))):
            yield match.span()
        elif match["more"] and _is_card(match[0][:-4]):  # the last three digits were something else
            yield match.start(), match.start("more")


def _is_card(written: str, *, may_be_long: bool = False) -> bool:
    with extras.needs("corpus", "Masking card numbers"):
        from stdnum import luhn

    digits = re.sub(r"\D", "", written)
    is_issued = _ISSUED.fullmatch(digits) or (may_be_long and _ISSUED_LONG.fullmatch(digits))
    return bool(is_issued and luhn.is_valid(digits))


_ID = re.compile(
    _ALONE.format(
        r"(?P<china>[1-8]\d{5} ?(?:19|20)\d{6} ?\d{3}[\dXx])"
        r"|(?P<korea>\d{6}(?: ?- ?| )?[1-8]\d{6})"
        r"|(?P<brazil>\d{3}\.\d{3}\.\d{3}-\d\d)"
    ),
    re.ASCII,
)
_KOREAN_LABEL = re.compile(r"(?:주민|외국인 ?등록|resident registration|\bRRN\b)\D{0,30}\Z", re.IGNORECASE)


def _ids(text: str) -> Iterator[Span]:
    return (match.span() for match in _ID.finditer(text) if _is_id(match))


def _is_id(match: re.Match[str]) -> bool:
    """Dates and check digits decide. Place codes do not: tables of them miss abolished districts."""
    with extras.needs("corpus", "Masking national ids"):
        from stdnum.br import cpf
        from stdnum.iso7064 import mod_11_2
        from stdnum.kr import rrn

    number = re.sub(r"[ .-]", "", match[0]).upper()
    if match["china"]:
        return _is_date(number[6:14]) and mod_11_2.is_valid(number)
    if match["korea"]:
        # Thirteen bare digits are a bar code or a time in milliseconds, unless Korean stands before them.
        plausible = "-" in match[0] or re.search("[가-힣]", _before(match)) is not None
        is_checked = rrn.calc_check_digit(number[:12]) == number[12]
        return plausible and _is_date("20" + number[:6]) and (is_checked or _is_newer_korean(match, number))
    return cpf.is_valid(number)


def _is_newer_korean(match: re.Match[str], number: str) -> bool:
    """Since October 2020 they end in random digits, so a label or a birth since then must vouch for one."""
    before = _before(match)
    is_born_since = number[6] in "3478" and "201001" <= number[:6] < "400101"
    return bool(
        _KOREAN_LABEL.search(before) or (is_born_since and "-" in match[0] and re.search("[가-힣]", before))
    )


def _is_date(yyyymmdd: str) -> bool:
    try:
        date.fromisoformat(yyyymmdd)
    except ValueError:
        return False
    return True


_FINDERS: dict[str, Callable[[str], Iterator[Span]]] = {
    "email": _emails,
    "phone": _phones,
    "id": _ids,  # before cards: one Chinese id in ten passes Luhn's check too
    "card": _cards,
}
