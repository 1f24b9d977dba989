"""How a listing goes on, read from one page or one API response.

A pager is known by several signs together: what its links say (`controls`, `words`) and how their
URLs differ from the page's (`moves`). What cannot be followed is still reported (`signs`, `api_signs`).
"""

from mannerly.parse.pagers.api import NextUrl, find_next_url
from mannerly.parse.pagers.api_signs import (
    ApiSign,
    api_page_number,
    api_signs_of_more,
    api_total,
    starts_midway,
)
from mannerly.parse.pagers.links import NextLink, choose_next, find_next_link
from mannerly.parse.pagers.shapes import are_alike, shape_of
from mannerly.parse.pagers.signs import Sign, signs_of_more, stated_total

__all__ = [
    "ApiSign",
    "NextLink",
    "NextUrl",
    "Sign",
    "api_page_number",
    "api_signs_of_more",
    "api_total",
    "are_alike",
    "choose_next",
    "find_next_link",
    "find_next_url",
    "shape_of",
    "signs_of_more",
    "starts_midway",
    "stated_total",
]
