import random
from pathlib import Path

import pytest

from support.sites import page


@pytest.fixture
def noisy(site):
    """Twelve pages. Each has 3 KB of its own noise."""
    noise = {n: random.Random(n).randbytes(3000) for n in range(12)}
    site["/"] = page("Home", *(f"/p/{n}" for n in noise))
    for n, marks in noise.items():
        site[f"/p/{n}"] = page(f"Page {n}", body=f"<p>{marks.hex()}</p>", headers={"ETag": f'"{n}"'})
    return site


@pytest.fixture
def small_packs(monkeypatch):
    monkeypatch.setattr("mannerly.store.packs.packer.PACK_BODIES", 5)


@pytest.fixture
def packed(either_store, noisy, crawl, cli, small_packs):
    """The folder of a store that has crawled `noisy` into three packs."""
    assert cli("bodies", "bodies").code == 0
    assert crawl(noisy.url, fields={"text": "p"}).complete
    return Path("bodies").absolute()
