"""Every benchmark that needs nothing but this machine, one after another, so that none disturbs another."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

BENCHMARKS = (
    ("cpu_per_page", "--chart", HERE.parent / "docs" / "images" / "cpu.svg"),
    *zip(("breadth", "size", "workers", "bodies", "manners", "completeness", "limits")),
    *zip(("pace_simulation", "learnt_pace", "chaos", "sitemaps", "archives", "dashboard")),
    *zip(("corpus", "duplicates", "fuzz", "freshness", "soak")),
)

failed = []
for name, *arguments in BENCHMARKS:
    print(f"\n## {name}", flush=True)
    if subprocess.run([sys.executable, HERE / f"{name}.py", *arguments]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
