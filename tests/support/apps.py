"""Pages that a script builds."""

from support.sites import Reply, page

SHOW = (
    "const show = names => names.forEach(n => app.insertAdjacentHTML('beforeend', `<p class=card>${n}</p>`));"
)
CARDS = {"each": ".card", "fields": {"name": ".card"}}


def app(code="", more="", **reply):
    """A shell whose script can `show` cards."""
    return page("App", body=f'<div id="app"></div>{more}<script>{SHOW}{code}</script>', **reply)


def load(path):
    """Code that shows the names that this URL gives."""
    return f"fetch('{path}').then(r => r.json()).then(show);"


def script(code, **headers):
    return Reply(code, type="text/javascript", headers={k.replace("_", "-"): v for k, v in headers.items()})
