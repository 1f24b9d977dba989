"""The first inputs of the benchmark's fuzzer, for each of our own parsers."""

import runpy
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(BENCHMARKS)
    fuzz = runpy.run_path(str(BENCHMARKS / "fuzz.py"))


@pytest.mark.parametrize("name", fuzz["PARSERS"])
def test_mutated_input_gives_a_usable_result_or_a_clear_error(name):
    parser = fuzz["PARSERS"][name]
    inputs = (
        parser.input(seed=0, number=number)
        for number in range(30 if name in ("workbooks", "dates", "main-text") else 100)
    )
    faults = {fuzz["fault_in"](parser, data): data for data in inputs if len(data) < 30_000}
    assert set(faults) == {None}, faults
