"""The long chaos run: a fleet on PostgreSQL under seeded faults, judged from the sites' log.

docs/performance.md has the figures of a shorter run. It exits 1 on a violation. It needs
PostgreSQL, SeaweedFS, tinyproxy and microsocks, and all of 127.0.0.0/8 on loopback, as Linux has it.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import rig  # noqa: F401 - it makes the tests' sites, faults and judge importable
from fleet.chaos.judge import violations
from fleet.chaos.run import ALL_FAULTS, chaos

from support.seaweed import Seaweed

DEFAULTS = {"seed": 1, "hosts": 300, "pages_each": 68, "workers": 4, "faults": 63}
SLACK = 0.05


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in DEFAULTS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    options = vars(parser.parse_args())
    folder, began = Path(tempfile.mkdtemp(prefix="mannerly-chaos-")), time.monotonic()
    with Seaweed() as bucket:
        os.environ |= bucket.environment
        evidence, struck = chaos(folder, kinds=ALL_FAULTS, bucket=bucket, **options)
    found = violations(evidence, SLACK)
    served = Counter(hit.url for hit in evidence.hits if hit.status == 200 and hit.url in evidence.urls)
    margins = [
        later.at - earlier.at - kind.gap
        for kind, hits in evidence.by_budget()
        for earlier, later in pairwise(hits)
        if kind.gap
    ]
    figures = {
        "seconds": f"{time.monotonic() - began:.0f}",
        "rows": f"{len(evidence.rows):,} of {len(evidence.urls):,} pages, {len(evidence.erased)} taken down",
        "requests": f"{len(evidence.hits):,}",
        "faults": f"{len(struck)}: {dict(Counter(name for name, _ in struck))}",
        "workers that sent": len({line["worker"] for line in evidence.audit}),
        "pages served again": served.total() - len(served),
        "429s": f"{sum(hit.status == 429 for hit in evidence.hits)}, {len(evidence.unheard())} unheard",
        "closest gap": f"{min(margins, default=0) * 1000:+.0f} ms from its limit, of {len(margins):,}",
        "logs": folder,
        "violations": len(found),
    }
    print(*(f"{name:20}{value}" for name, value in figures.items()), *found[:50], sep="\n")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
