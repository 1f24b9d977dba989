"""Print the citation of each chunk in chunks.jsonl. An indexer would embed its `text` under its `id`."""

import json
from pathlib import Path

with Path("chunks.jsonl").open(encoding="utf-8") as lines:
    for chunk in map(json.loads, lines):
        anchor = f"#{chunk['anchor']}" if chunk["anchor"] else ""
        print(chunk["url"] + anchor, " > ".join(chunk["headings"]))
