"""How a stored page tells that a browser built it, and what the browser had to do without."""

MARK = b"<!DOCTYPE html><!--rendered-->"
"""Its body begins so."""
LACK = "Mannerly-Render-Lack"
"""A header: what was denied or missing. It matters only if the page shows nothing."""
MORE = "Mannerly-Render-More"
"""A header: scrolling, which the job does not ask for, brings more items."""
CLICKED = "Mannerly-Render-Clicked"
"""A header: `click` matched, and was clicked until nothing new came."""
FAULT = "Mannerly-Render-Fault"
"""A header: why the page is not whole."""


def is_rendered(body: bytes) -> bool:
    return body.startswith(MARK)
