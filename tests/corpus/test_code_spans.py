import pytest

from mannerly.corpus.code_spans import prose


@pytest.mark.parametrize(
    "text",
    [
        "a `x` b ``y ` z``",
        "a\n```py\nx\n```\nb",
        "a\n````\n```\nx\n```\n````\nb",
        "a\n1. > ```\n   > x\n   > ```\nb",
        "a b\n```\nnever closed",
    ],
)
def test_code_is_not_prose(text):
    assert prose(text).split() == ["a", "b"]


def test_a_lone_or_escaped_backtick_opens_nothing():
    text = "a ` b\nc \\` d \\` e"
    assert prose(text) == text
