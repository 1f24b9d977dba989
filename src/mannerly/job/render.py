"""The `render` key: whether a source's pages are run in a browser, and what is done there."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mannerly.job.table import Table
from mannerly.job.values import Css, Switch


class Render(Table):
    """Run each page's scripts in Chromium, and keep the page that they build."""

    auto: Switch = Field(default=False, description="Render only the pages that are empty shells.")
    wait_for: Css | None = Field(default=None, description="CSS selector of an element to wait for.")
    click: Css | None = Field(default=None, description="CSS selector of what to click until no more comes.")
    scroll: Switch = Field(default=False, description="Scroll down until no more comes.")


def _as_table(value: object) -> object:
    if value is False:
        return None
    if value is True or value == "auto":
        return {"auto": value == "auto"}
    if not isinstance(value, dict | Render | None):
        raise ValueError('must be true, "auto", or a table like { wait_for = ".card" }')
    return value


Rendering = Annotated[
    Render | None, BeforeValidator(_as_table, json_schema_input_type=Render | bool | Literal["auto"])
]
