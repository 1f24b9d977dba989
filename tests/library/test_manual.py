"""docs/python.md runs as written, and lists every public name."""

import re
from pathlib import Path

import mannerly
import mannerly.adapters
from mannerly.practice import Shop

MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")


def test_its_code_runs_against_the_practice_shop(capsys):
    code, names = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), {}
    with Shop() as shop:
        exec(code.replace("http://127.0.0.1:8000", shop.url), names)
    first_three = [product.name for product in shop.products[:3]]
    assert capsys.readouterr().out.splitlines() == ["23 True", "200", "200", str(first_three)]
    assert len(names["frame"]) == 23
    assert [offer["label"] for offer in names["offers"]][:2] == first_three[:2]


def test_its_tables_name_the_whole_library_and_nothing_else():
    tables = MANUAL.partition("## Exceptions")[2].partition("## Limits")[0]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", tables, re.MULTILINE))
    public = [*mannerly.__all__, *(f"adapters.{name}" for name in mannerly.adapters.__all__)]
    assert sorted(re.findall(r"`(.*?)`", first_cells)) == sorted(public)
    assert all(getattr(mannerly, name) for name in mannerly.__all__)
