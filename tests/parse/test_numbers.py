import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mannerly.parse.numbers import parse_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("42", 42),
        ("£51.77", 51.77),
        ("12.00", 12.0),
        ("$1,299.00", 1299.0),
        ("1.299,50 €", 1299.5),
        ("1\u202f299,5\u00a0€", 1299.5),
        ("1 299 kr", 1299),
        ("1 299,000", 1299.0),
        ("CHF 1’299.–", 1299),
        ("12,- Kč", 12),
        ("₹1,23,456", 123456),
        ("Rs.99", 99),
        ("$.99", 0.99),
        ("1.234.567", 1234567),
        ("0.299", 0.299),
        ("1234.567", 1234.567),
        ("１２，３４５．５円", 12345.5),
        ("١٢٣٫٥", 123.5),
        ("−5", -5),
        ("-$5.50", -5.5),
        ("-€ 5", -5),
        ("$-5", -5),
        ("EUR -5", -5),
        ("-R$ 5", -5),
        ("SKU-5", 5),
        ("Price - 5", 5),
        ("Price - $5", 5),
        ("Sale -only 5", 5),
        ("In stock (22 available)", 22),
        ("12 m²", 12),
        ("5kg", 5),
        ("1.5e3", 1500.0),
        ("$9.99 $9.99", 9.99),
        ("9007199254740993", 9007199254740993),
    ],
)
def test_a_number_is_read_as_people_write_it(text, number):
    assert repr(parse_number(text)) == repr(number)


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [("1.299", ".", 1.299), ("1.299", ",", 1299), ("1,299", ".", 1299), ("1,299", ",", 1.299)],
)
def test_the_decimal_mark_settles_an_ambiguous_number(text, decimal, number):
    with pytest.raises(ValueError, match="ambiguous; set decimal"):
        parse_number(text)
    assert repr(parse_number(text, decimal)) == repr(number)


@pytest.mark.parametrize(
    ("text", "decimal", "cause"),
    [
        ("sold out", None, "not a number"),
        ("01.05.2026", None, "not a number"),
        ("12,50", ".", 'with decimal = "."'),
        ("1,299.00", ",", 'with decimal = ","'),
        ("was 20, now 15", None, "more than one"),
        ("10-20", None, "more than one"),
        ("1.2k", None, "in full"),
        ("3 million", None, "in full"),
        ("5万円", None, "in full"),
        ("9" * 500, None, "digits"),
        ("1 " * 5000, None, "too long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_could_be_misread_is_refused(text, decimal, cause):
    with pytest.raises(ValueError, match=cause):
        parse_number(text, decimal)


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]))
def test_any_amount_survives_any_locale(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(f"{text} €") == cents / 100
