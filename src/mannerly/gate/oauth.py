"""The client-credentials grant (RFC 6749 §4.4).

A token is asked for in a session of its own. So the request passes the gate like any other, and the answer
comes to the process that needs it, whoever holds the provider's budget.
"""

import re
from base64 import b64encode
from concurrent.futures import Future
from contextlib import suppress
from urllib.parse import quote, urlencode

from mannerly.errors import NotFetched
from mannerly.gate.plan import SourcePlan
from mannerly.gate.request import Call
from mannerly.gate.send import hide_secrets
from mannerly.gate.session import GateSession
from mannerly.gate.settings import Settings
from mannerly.gate.tokens import Token
from mannerly.job import Job, secrets
from mannerly.job.request_body import FORM
from mannerly.job.sending import OAuth
from mannerly.model import Response
from mannerly.parse import urls
from mannerly.parse.jsons import JsonDocument
from mannerly.rules.reasons import Code, Reason
from mannerly.text import quotable

_SENDABLE = re.compile(r"[!-~]{1,16384}")
_ADVICE = {
    "invalid_client": 'check `client_id` and `client_secret`, or try client_auth = "{other}"',
    "invalid_scope": "check `scope`",
}


class Grant:
    """One request for a token. Close it once it has `answered`, or to give it up."""

    def __init__(self, job: Job, source: SourcePlan, oauth: OAuth, place: str, max_wait: float) -> None:
        self.oauth, self._source = oauth, source
        self._session = GateSession(_job_for(job, source, oauth), place, Settings(max_wait=max_wait))
        try:
            self.answered: Future[Response] = self._session.submit(_call(oauth))
        except BaseException:
            self.close()
            raise

    def outcome(self) -> Token | Reason:
        try:
            response = self.answered.result()
            hide_secrets(response, self._source.secrets)
            return _token_in(response, self.oauth)
        except NotFetched as error:
            return Code.NO_TOKEN.reason(url=self.oauth.token_url, why=error.reason)
        except ValueError as error:
            return Code.NO_TOKEN.reason(url=self.oauth.token_url, why=error)

    def close(self) -> None:
        self._session.close(at_once=True)


def _job_for(job: Job, plan: SourcePlan, oauth: OAuth) -> Job:
    """The source's pace and permission hold at the provider too. Its headers stay at its own origins."""
    keys: dict[str, object] = {"start": (oauth.token_url,)}
    if urls.origin(oauth.token_url) not in plan.home:
        keys |= {"headers": {}, "params": {}}
    return job.model_copy(update={"source": (plan.source.model_copy(update=keys),), "purpose": None})


def _call(oauth: OAuth) -> Call:
    client_id, secret = secrets.expand(oauth.client_id), secrets.expand(oauth.client_secret)
    headers = {"Content-Type": FORM, "Accept": "application/json"}
    fields = {"grant_type": "client_credentials"}
    fields |= {"scope": " ".join(oauth.scope)} if oauth.scope else {}
    fields |= {name: secrets.expand(value) for name, value in oauth.params.items()}
    if oauth.client_auth == "basic":
        pair = f"{quote(client_id, safe='')}:{quote(secret, safe='')}"  # §2.3.1
        headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
    else:
        fields |= {"client_id": client_id, "client_secret": secret}
    return Call(oauth.token_url, "POST", headers, urlencode(fields).encode(), is_repeatable=True)


def _token_in(response: Response, oauth: OAuth) -> Token:
    """Raises ValueError, with the provider's words, if there is none."""
    said: dict[str, object] = {}
    with suppress(ValueError):
        value = JsonDocument(response.body).value
        said = value if isinstance(value, dict) else {}
    token, kind = said.get("access_token"), str(said.get("token_type") or "bearer")
    if not (isinstance(token, str) and _SENDABLE.fullmatch(token)):
        raise ValueError(_complaint(response, said, oauth))
    if kind.lower() in ("mac", "dpop"):  # providers have many other names for a bearer token
        raise ValueError(f"it gives a {kind} token, and only bearer tokens are sent")
    life = re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?", str(said.get("expires_in")))
    return Token.lasting(token, float(life[0]) if life else None)


def _complaint(response: Response, said: dict[str, object], oauth: OAuth) -> str:
    status = f"HTTP {response.status}"
    if "Location" in response.headers:
        return f"{status} to {quotable(response.headers['Location'])}; a secret follows no redirect"
    words = ": ".join(quotable(str(said[key])) for key in ("error", "error_description") if said.get(key))
    error = "invalid_client" if response.status == 401 else str(said.get("error"))
    advice = _ADVICE.get(error, "check `oauth`").format(
        other="body" if oauth.client_auth == "basic" else "basic"
    )
    return f"{status}, {words or 'with no access_token'}; {advice}"
