from mannerly.job import Job
from mannerly.rules.policy_history import at_fetch, newest, signals_then_and_now
from mannerly.rules.site import PolicyFile, Site
from mannerly.rules.tasks import Role

ORIGIN = "https://shop.example"


def robots(number, at, lines=""):
    return PolicyFile(
        number, Role.ROBOTS, f"{ORIGIN}/robots.txt", at, 200, f"User-agent: *\n{lines}".encode()
    )


def test_the_robots_txt_that_admitted_a_request_outranks_one_read_while_it_was_under_way():
    first, second, third = history = [robots(1, 10), robots(2, 20), robots(3, 30)]
    assert at_fetch(history, 25, first.id) == (first,)
    assert at_fetch(history, 25, None) == (second,)
    assert (at_fetch(history, 5, None), newest(history)) == ((), (third,))


def test_what_was_said_only_at_the_fetch_is_marked():
    files = robots(1, 10, "Content-Signal: ai-train=no"), robots(2, 20, "Disallow: /teas")
    then, today = (Site.of(ORIGIN, [file], Job()) for file in files)
    denial, earlier = map(str, signals_then_and_now(f"{ORIGIN}/teas", "mannerly", then, today, None, 30))
    assert denial == "may not be fetched: robots.txt line 2: Disallow: /teas"
    assert earlier.endswith("ai-train=no (when the page was fetched)")
