"""Every benchmark that needs nothing but this machine, one after another, so that none disturbs another."""

import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent

BENCHMARKS = (
    ("cpu_per_page", "--chart", HERE.parent / "docs" / "images" / "cpu.svg"),
    *zip(("breadth", "workers", "learnt_pace", "chaos", "size", "bodies", "manners", "completeness")),
    *zip(("limits", "pace_simulation", "sitemaps", "archives", "dashboard")),
    *zip(("corpus", "duplicates", "fuzz", "freshness", "soak")),
)

failed = []
for name, *arguments in BENCHMARKS:
    print(f"\n## {name}", flush=True)
    began = time.monotonic()
    if subprocess.run([sys.executable, HERE / f"{name}.py", *arguments]).returncode:
        failed.append(name)
    print(f"\n({time.monotonic() - began:.0f} s)", flush=True)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
