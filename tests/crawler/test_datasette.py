"""A real application, whose pager has no rel=next."""

import pytest

from support.servers import Datasette

NAMES = sorted(f"Plant {n}" for n in range(345))


@pytest.fixture(scope="module")
def table():
    with Datasette(len(NAMES)) as server:
        yield f"{server.url}/data/plants"


def test_its_table_gives_every_row(table, crawl):
    ran = crawl(table, "--depth", 0, "--each", "table.rows-and-columns tbody tr", "--field", "name=.col-name")
    assert ran.column("name") == NAMES
    assert "pager found: next =" in ran.err


def test_its_api_gives_every_row(table, crawl):
    source = f'kind = "api"\nstart = "{table}.json?_shape=objects"\nextract.each = "$.rows[*]"'
    assert crawl(source=source).column("name") == NAMES
