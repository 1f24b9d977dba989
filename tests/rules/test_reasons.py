import pytest

from mannerly.rules.reasons import SENTENCES, Code


def test_every_code_has_a_sentence():
    assert set(SENTENCES) == set(Code)


@pytest.mark.parametrize(
    ("reason", "sentence"),
    [
        (Code.SET_ASIDE.reason(), "the job no longer asks for it"),
        (Code.SUPERSEDED.reason(), "its listing was started again"),
        (Code.TRAP.reason(why="a {calendar}"), "a trap: a {calendar}"),
        (Code.TAKEDOWN.reason(id=3, why="case 1"), "takedown 3: case 1"),
        (Code.OUT_OF_ATTEMPTS.reason(what="HTTP 500", count=5), "HTTP 500, after 5 attempts"),
        (
            Code.POLICY_UNREADABLE.reason(file="robots.txt", why="HTTP 500"),
            "robots.txt could not be read: HTTP 500",
        ),
    ],
)
def test_released_sentences_stay_the_same(reason, sentence):
    assert str(reason) == sentence
