"""A POST to the user's own endpoint. That is no site, so it does not pass the gate."""

import json
from collections.abc import Mapping
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from mannerly.errors import MachineError
from mannerly.net.tls import client_context

TIMEOUT = 10.0


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow one with a GET, and the message would be lost."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(url: str, message: Mapping[str, str], user_agent: str) -> str | None:
    """Why it failed, if it did, in words that do not hold the URL."""
    if not url.lower().startswith(("http://", "https://")):
        return "it is no http or https URL"
    headers = {"Content-Type": "application/json", "User-Agent": user_agent}
    try:
        secure = [HTTPSHandler(context=client_context())] if url.lower().startswith("https") else []
        build_opener(_NoRedirects, *secure).open(
            Request(url, json.dumps(message).encode(), headers), timeout=TIMEOUT
        ).close()
    except HTTPError as error:
        error.close()
        return f"HTTP {error.code}"
    except MachineError as error:
        return str(error)
    except (OSError, HTTPException, ValueError) as error:
        return type(getattr(error, "reason", error)).__name__
    return None
