import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mannerly.corpus.privacy import KINDS, mask
from mannerly.errors import UsageError

PERSONAL = {
    "email": [
        "ann.o'neil+news@mail.example.co.uk",
        "josé_1@example.org",
        "bo＠example.museum",
        "иван@пример.рф",
    ],
    "phone": [
        "+1 202 555 0143",
        "+1 (202) 555-0143",
        "+1.202.555.0143",
        "+1 555 123 4567",
        "+44 (0)20 7946 0958",
        "0044 20 7946 0958",
        "+8613800138000",
        "(+86) 138 0013 8000",
        "+82-10-1234-5678",
        "+33\xa01\xa023\xa045\xa067\xa089",
        "＋８１ ３ １２３４ ５６７８",
    ],
    "card": [
        "4111 1111 1111 1111",
        "5555-5555-5555-4444",
        "3782 822463 10005",
        "6200000000000005",
        "4000 0000 0000 0000 006",
        "6759-0000-0000-0000-005",
    ],
    "id": ["11010519491231002X", "11010519491231002x", "900101-1234568", "390.533.447-05"],
}


@pytest.mark.parametrize(
    "frame", ["Use {}.", "({}), then", "联系{}，谢谢", "번호는{}입니다", "**{}**", "| 7 | {} | 8 |"]
)
def test_personal_data_becomes_its_placeholder(frame):
    for kind, values in PERSONAL.items():
        for value in values:
            assert mask(frame.format(value), KINDS) == (frame.format(f"[{kind}]"), {kind: 1}), value


@pytest.mark.parametrize(
    "text",
    [
        "2024-05-01 10:00:00 +0800, 01.05.2024, 2019 2020 2021 2022",
        "ISBN 978-3-16-148410-0 or 9783161484100",
        "1,250,000 or +1 250 000 000 or +1,250,000.50 or $4111111111111111",
        "3.11.4+20240501123 and pkg@1.2.3 and 192.168.100.200",
        "0.4111111111111111 and 4111111111111111.5 and +1.2025550143",
        "4111 1111 1111 1112 and 110105194912310021 and 900101-1234567",
        "post 4000000000000000006, order 210304-3000001, 법인등록번호 110111-1234567",
        "at 9001011234568 ms, in https://example.org/status/4111111111111111",
        "@app.route and @ann@ and logo@2x.png and getty@tty1.service",
        "git clone git@example.org:team/repo.git",
        "ssh deploy@example.org and ssh -p 22 -i key.pem deploy@example.org",
        "scp a deploy@example.org:/srv and postgres://app:pw@db.example.org/main",
        "```sh\nscp a deploy@example.org:\ny = x@self.weight\n```",
    ],
)
def test_what_only_looks_personal_stays(text):
    assert mask(text, KINDS) == (text, {})


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (
            '```\nauthor = "ann@example.museum"  # bo@example.org\n```',
            '```\nauthor = "[email]"  # [email]\n```',
        ),
        ("For ssh access ask ann@example.org: she knows.", "For ssh access ask [email]: she knows."),
        ("```yaml\nto: ops@example.solutions\n```", "```yaml\nto: [email]\n```"),
        ("mailto:ann@example.org,bo@example.org", "mailto:[email],[email]"),
        ("+1 202 555 0143 24 hours, +1 202 555 0144/+1 202 555 0145", "[phone] 24 hours, [phone]/[phone]"),
        ("4111 1111 1111 1111 123 and 4111 1111 1111 1111 12/29", "[card] 123 and [card] 12/29"),
        ("Visa 4000000000000000006", "Visa [card]"),
        ("아이는 210304-3000001, 주민번호: 900101-1234567", "아이는 [id], 주민번호: [id]"),
        ("주민등록번호 9001011234568", "주민등록번호 [id]"),
    ],
)
def test_the_surroundings_are_left_alone(text, masked):
    assert mask(text, KINDS)[0] == masked


def test_only_the_chosen_kinds_are_masked():
    text = "a@example.org b@example.org +1 202 555 0143"
    assert mask(text, ["email"]) == ("[email] [email] +1 202 555 0143", {"email": 2})
    assert mask(text, []) == (text, {})


def test_an_unknown_kind_is_refused():
    with pytest.raises(UsageError, match=r"'name'\. Choose from: email, phone, card, id"):
        mask("", ["name"])


@settings(derandomize=True, deadline=None)
@given(st.text("0149 +-.@()`ax\n中", max_size=60))
def test_the_counts_match_the_placeholders(text):
    masked, counts = mask(text, KINDS)
    assert masked.count("[") == counts.total()
    assert counts or masked == text


def test_emphasis_inside_an_address_or_a_number_does_not_hide_it():
    text, counts = mask("Write to **ann**@example.org, *bo@example.org* or +44 **20 7946** 0958; 2 * 3.")
    assert text == "Write to **[email], *[email]* or [phone]; 2 * 3."
    assert counts == {"email": 2, "phone": 1}
