"""The short chaos run, and proof that its judge can convict. benchmarks/chaos.py is the long one."""

import sys

import pytest
from fleet.chaos.judge import Evidence, violations
from fleet.chaos.run import BRIEF_FAULTS, chaos
from fleet.chaos.web import Hit, Kind

SLACK = 0.2
"""More than elsewhere, since each request also waits for a proxy's turn on a busy machine."""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs all of 127.0.0.0/8 on loopback")
@pytest.mark.timeout(600)
def test_no_fault_breaks_a_promise(tmp_path):
    evidence, struck = chaos(
        tmp_path, seed=1, hosts=102, pages_each=10, workers=3, faults=5, kinds=BRIEF_FAULTS
    )
    assert violations(evidence, SLACK) == []
    assert {name for name, _ in struck} == {name for name, *_ in BRIEF_FAULTS}


def evidence_of(times=(0, 1, 3), first_status=200, **changes):
    urls = [f"http://site/{number}" for number in range(len(times))]
    hits = [Hit(at, "site", url, 200, at) for at, url in zip(times, urls, strict=True)]
    hits[0].status = first_status
    facts = {
        "hits": hits,
        "kinds": {"site": Kind("strict", "", gap=1.0, quota=(2, 3.0))},
        "urls": set(urls),
        "packed": urls,
        "rows": [{"url": url, "title": url} for url in urls],
        "audit": [{"url": hit.url, "status": hit.status} for hit in hits],
    }
    return Evidence(**facts | changes)


@pytest.mark.parametrize(
    ("changes", "charges"),
    [
        ({}, set()),
        ({"times": (0, 0.5, 3)}, {"gap"}),
        ({"times": (0, 1, 2)}, {"quota"}),
        ({"first_status": 429}, {"Retry-After"}),
        ({"outages": [(0.5, 4)]}, {"outage"}),
        ({"audit": []}, {"not in the audit log"}),
        ({"packed": []}, {"not in a pack"}),
        ({"erased": {"http://site/0"}}, {"not erased"}),
        ({"rows": [{"url": "http://site/0", "title": "another"}] * 2}, {"lost", "doubled", "wrong body"}),
    ],
)
def test_the_judge_sees_each_kind_of_violation(changes, charges):
    assert {found.partition(":")[0] for found in violations(evidence_of(**changes), SLACK)} == charges
