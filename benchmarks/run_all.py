"""Every benchmark that needs nothing but this machine, one after another, so that none disturbs another."""

import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent

BENCHMARKS = (
    "size",
    "sitemaps --sitemaps 10",
    "archives 2000 16000",
    "dashboard",
    "corpus 10000 40000",
    "duplicates",
    "fuzz",
    "freshness",
    "pace_simulation",
    "limits",
    "bodies --pages 6000 --pages-each 40",
    "soak --cycles 300",
    "manners",
    "completeness",
    "learnt_pace",
    "chaos --hosts 100 --faults 21",
    "workers",
    "breadth",
    "cpu_per_page --chart docs/images/cpu.svg",
)

failed = []
for name, *arguments in map(str.split, BENCHMARKS):
    print(f"\n## {name}", flush=True)
    began = time.monotonic()
    if subprocess.run([sys.executable, HERE / f"{name}.py", *arguments], cwd=HERE.parent).returncode:
        failed.append(name)
    print(f"\n({time.monotonic() - began:.0f} s)", flush=True)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
