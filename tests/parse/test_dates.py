from zoneinfo import ZoneInfoNotFoundError

import pytest

from mannerly.parse.dates import parse_date


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-04",
        "2025/03/04",
        "4 March 2025",
        "Published March 4th, 2025",
        "Tuesday, Mar. 4, 2025",
        "4. März 2025",
        "4 de marzo de 2025",
        "le 4 mars 2025",
        "4 марта 2025 г.",
        "2025年3月4日",
        "2025년 3월 4일",
    ],
)
def test_a_day_is_read_in_the_main_languages(text):
    assert parse_date(text) == "2025-03-04"


@pytest.mark.parametrize(
    ("text", "form", "value"),
    [
        ("13/04/2025", None, "2025-04-13"),
        ("04/13/2025", None, "2025-04-13"),
        ("13-04-2025", None, "2025-04-13"),
        ("04.04.2025", None, "2025-04-04"),
        ("2025-03-04 10:00:00Z", None, "2025-03-04T10:00:00+00:00"),
        ("Tue, 04 Mar 2025 10:00:00 -0500", None, "2025-03-04T10:00:00-05:00"),
        ("March 4, 2025 at 5:00 pm", None, "2025-03-04T17:00:00"),
        ("03/04/2025", "%d/%m/%Y", "2025-04-03"),
        ("03/04/25 17:30", "%m/%d/%y %H:%M", "2025-03-04T17:30:00"),
        ("März 2025", "%B %Y", "2025-03"),
        ("2025-03-04", "%d/%m/%Y", "2025-03-04"),
        ("1741082400", "unix", "2025-03-04T10:00:00+00:00"),
        ("1741082400000", "unix", "2025-03-04T10:00:00+00:00"),
    ],
)
def test_a_date_with_one_reading_is_read(text, form, value):
    assert parse_date(text, form) == value


@pytest.mark.parametrize(
    ("text", "form", "problem"),
    [
        ("03/04/2025", None, 'ambiguous; set format = "%d/%m/%Y"'),
        ("03.04.2025", None, 'ambiguous; set format = "%d.%m.%Y"'),
        ("13/04/25", None, "no year in full"),
        ("March 2025", None, "not a date"),
        ("4 March", None, "not a date"),
        ("2 days ago", None, "not a date"),
        ("31 February 2025", None, "not a date"),
        ("2025-13-04", None, "not a date"),
        ("0000-00-00", None, "not a date"),
        ("3-5 March 2025", None, "not a date"),
        ("3 March - 5 April 2025", None, "not a date"),
        ("3 March 2024 to 5 April 2025", None, "more than one date"),
        ("04/13/2025", "%d/%m/%Y", "with format"),
        ("nan", "unix", "not a Unix time"),
        ("1" * 300, None, "too long"),
    ],
)
def test_anything_else_is_refused(text, form, problem):
    with pytest.raises(ValueError, match=problem):
        parse_date(text, form)


def test_the_pages_language_comes_first():
    assert [parse_date("3 listopada 2025", None, code) for code in ("pl", "hr-HR")] == [
        "2025-11-03",
        "2025-10-03",
    ]


@pytest.mark.parametrize(
    ("zone", "offset"),
    [("IST", ""), ("BST", ""), ("ET", ""), ("PDT", "-07:00"), ("GMT+2", "+02:00"), ("+0530", "+05:30")],
)
def test_only_a_zone_with_one_meaning_gives_an_offset(zone, offset):
    assert parse_date(f"3 July 2025 10:00 {zone}") == f"2025-07-03T10:00:00{offset}"


def test_a_year_of_another_calendar_is_refused():
    with pytest.raises(ValueError, match="Thai or Persian"):
        parse_date("3 มีนาคม 2568", None, "th")


def test_a_machine_whose_zone_has_no_name_reads_dates(monkeypatch):
    def unknown():
        raise ZoneInfoNotFoundError("JST-9")

    monkeypatch.setattr("dateparser.utils.get_localzone", unknown)
    assert parse_date("9 July 2025 10:00") == "2025-07-09T10:00:00"
    assert parse_date("9 July 2025 10:00 CEST") == "2025-07-09T10:00:00+02:00"
