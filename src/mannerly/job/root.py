"""The job itself: its top-level keys, and the tables that all its sources share."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from mannerly import units
from mannerly.errors import JobError
from mannerly.job import identity, secrets
from mannerly.job.keys import read_key
from mannerly.job.mistakes import Mistake, Origin
from mannerly.job.source import Source
from mannerly.job.table import Paced, Table
from mannerly.job.upkeep import Keep, Webhook
from mannerly.job.values import Count, Duration, File, HostGlob, Many, Name, Network, Pace, Size, Switch, Text
from mannerly.model import Purpose
from mannerly.parse.urls import from_user, host, is_loopback, origin, target

LARGEST_BODY = 500 * 10**6
CONTACT_VARIABLE = "MANNERLY_CONTACT"

_PROXY = re.compile(
    r"(?:https?|socks5h?)://(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?"
    r"(?:\[[0-9A-Fa-f:.]+\]|[\w.${}-]+)(?::(?:(?P<port>[0-9]{1,5})|\$\{\w+\}))?/?"
)


def _within_a_day(seconds: float) -> float:
    if seconds > units.DAY:  # RFC 9309 section 2.4
        raise ValueError('must be at most "24h", the longest that robots.txt may be cached')
    return seconds


def _body_size(size: int) -> int:
    if not 0 < size <= LARGEST_BODY:
        raise ValueError(f'must be above zero and at most "{LARGEST_BODY // 10**6}MB"')
    return size


def _proxy(url: str) -> str:
    parts = _PROXY.fullmatch(secrets.check_references(url))
    if not parts or int(parts["port"] or 1) not in range(1, 65536):
        raise ValueError('must be an http, https, socks5 or socks5h URL, like "http://proxy.example:3128"')
    if parts["password"] and not secrets.references(parts["password"]):
        raise ValueError(
            "a password written here would be stored; "
            "write ${PROXY_PASSWORD} in its place and set that variable in the environment"
        )
    return url


def _https_origin(text: str) -> str:
    url = from_user(text)
    if not text.startswith("https://") or target(url) != "/":
        raise ValueError('must be an https URL without a path, like "https://example.org"')
    return origin(url)


class Robots(Table):
    """How robots.txt is kept, and what its absence means."""

    refresh: Annotated[Duration, AfterValidator(_within_a_day)] = Field(
        default=6 * units.HOUR, description="How long a copy is trusted. At most 24h."
    )
    missing: Literal["allow", "deny"] = Field(default="allow", description="What a 404 on robots.txt means.")
    forbidden: Literal["pause", "missing"] = Field(
        default="pause", description="What a 401 or 403 on it means."
    )


def _share(text: str) -> str:
    units.parse_share(text)
    return text


class Expect(Table):
    """What the rows must be like for a run to be complete."""

    min_rows: Count | None = Field(default=None, description="The fewest rows.")
    max_drop: Annotated[Text, AfterValidator(_share)] = Field(
        default="50%",
        description='How far the rows or a field may fall below the last complete run. "100%" is off.',
    )


class NamedBudget(Paced):
    """One allowance for several hosts: an API key, an organisation."""

    hosts: Many[HostGlob] = Field(description='The hosts that share it, like "*.partner.example".')

    @model_validator(mode="after")
    def _has_hosts(self) -> Self:
        if not self.hosts:
            raise Mistake("is empty; list the hosts that share this budget", "hosts")
        return self


class Egress(Table):
    """A proxy that requests may leave through. More proxies never raise the pace."""

    name: Name = Field(description="Shown in the audit log.")
    proxy: Annotated[Text, AfterValidator(_proxy)] = Field(
        description="An http, https, socks5 or socks5h URL. Write its password as ${NAME}."
    )
    region: Name | None = Field(
        default=None, description="A source with a region uses only the proxies that have it."
    )
    addresses: Many[Network] = Field(
        default=(), description="The IP addresses or ranges at which sites see this exit, to be published."
    )


class Signing(Table):
    """Web Bot Auth: sign each request, so that a site can tell who sent it."""

    key: File = Field(description="The file with the Ed25519 private key.")
    directory: Annotated[Text, AfterValidator(_https_origin)] = Field(
        description="The https origin at which the public key is published."
    )
    legacy: Switch = Field(
        default=False, description="Send Signature-Agent in its older form, a bare string."
    )


class Job(Table, title="Mannerly job", json_schema_extra={"required": ["source"]}):
    """What to collect, in whose name, and within which limits."""

    name: Name = Field(default="", description="The job's name in the store. Default: the file's stem.")
    contact: Annotated[str, AfterValidator(identity.check_contact)] | None = Field(
        default=None,
        description="An email address or URL where a site can reach you. Default: $MANNERLY_CONTACT.",
    )
    agent: Annotated[str, AfterValidator(identity.check_agent)] = Field(
        default="mannerly",
        description="Your name in the User-Agent and in robots.txt.",
        json_schema_extra={"pattern": identity.AGENT_PATTERN},
    )
    purpose: Purpose | None = Field(
        default=None, description="What the pages are for. Opt-outs from it are obeyed."
    )
    store: Text | None = Field(default=None, description="An SQLite file or a postgresql:// URL.")
    max_size: Annotated[Size, AfterValidator(_body_size)] = Field(
        default=10**7, description="The largest body, decoded. At most 500MB."
    )
    timeout: Duration = Field(default=30.0, description="The longest time for a whole request.")
    connect_timeout: Duration = Field(default=10.0, description="The longest time to connect.")
    address_rate: Pace = Field(
        default_factory=lambda: units.Rate(10.0, 1.0),
        description='A ceiling for all the hosts at one IP address. Default: "10/s".',
    )
    addresses: Many[Network] = Field(
        default=(), description="The IP addresses or ranges at which sites see you, to be published."
    )
    robots: Robots = Field(default_factory=Robots, description="How robots.txt is kept and read.")
    expect: Expect = Field(default_factory=Expect, description="What the rows must be like.")
    notify: Webhook | None = Field(
        default=None, description='Your own URL, as "${HOOK_URL}", which is told of each change of state.'
    )
    keep: Keep = Field(default_factory=Keep, description="How long old versions and the audit log are kept.")
    signing: Signing | None = Field(default=None, description="Sign requests with Web Bot Auth.")
    source: Many[Source] = Field(default=(), description="The sites, APIs and archives to collect.")
    budget: dict[Name, NamedBudget] = Field(default_factory=dict, description="Allowances shared by hosts.")
    egress: Many[Egress] = Field(default=(), description="The proxies to leave through. Default: none.")

    @model_validator(mode="after")
    def _is_coherent(self, info: ValidationInfo) -> Self:
        _check_unique("source", [source.name for source in self.source])
        _check_unique("egress", [egress.name for egress in self.egress])
        regions = {egress.region for egress in self.egress if egress.region}
        for index, source in enumerate(self.source):
            if source.region and source.region not in regions:
                fix = f"use {' or '.join(sorted(regions))}" if regions else "add an [[egress]] that has it"
                raise Mistake(
                    f"no [[egress]] has the region {source.region!r}; {fix}", "source", index, "region"
                )
        owners: dict[str, str] = {}
        for name, budget in self.budget.items():
            for pattern in budget.hosts:
                if owners.setdefault(pattern, name) != name:
                    message = f"{pattern} is in the budget {owners[pattern]!r} too; keep it in one"
                    raise Mistake(message, "budget", name, "hosts")
        self._derive("name", self.name or _name_for(self.source))
        if not self.contact and not (info.context and info.context.get("stored")):
            self._derive("contact", _contact_from_environment())
        return self

    @property
    def user_agent(self) -> str:
        return identity.user_agent(self.agent, self.contact)

    @property
    def renders(self) -> bool:
        return any(source.render for source in self.source)

    def require_contact(self, urls: Iterable[str]) -> None:
        """Refuse to ask anyone but this machine without saying who is asking."""
        for url in () if self.contact else urls:
            if not is_loopback(host(url)):
                raise JobError(
                    f"A contact is needed, so that the owner of {host(url)} can reach you. Give an email "
                    f"address or a URL: --contact me@example.org, contact in the job, or ${CONTACT_VARIABLE}."
                )

    def check_environment(self) -> None:
        """Fail now, and not at the first request, for a key or a `${NAME}` that cannot be used."""
        if self.signing:
            read_key(self.signing.key)
        names = [name for egress in self.egress for name in secrets.references(egress.proxy)]
        for source in self.source:
            names += source.variables + (source.oauth.variables if source.oauth else [])
        mistakes = []
        for name in dict.fromkeys(names):
            try:
                secrets.expand(f"${{{name}}}")
            except JobError as error:
                mistakes.append(str(error))
        if mistakes:
            raise JobError("\n".join(mistakes))

    def to_json(self) -> str:
        """The definition for the store. It holds no secret: a password in `store` is left out."""
        keys = self.model_dump(mode="json", exclude_none=True)
        if self.store:
            keys["store"] = secrets.without_password(self.store)
        return json.dumps(keys, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            keys = dict(json.loads(text))
        except (ValueError, TypeError):
            raise JobError("The stored job is damaged. Run its crawl command again to replace it.") from None
        return cls.checked(keys, Origin("the stored job"), stored=True)


def _check_unique(table: str, names: Sequence[str]) -> None:
    first: dict[str, int] = {}
    for index, name in enumerate(names):
        if first.setdefault(name, index) != index:
            raise Mistake(
                f"{table} {first[name] + 1} is called {name!r} too; name each", table, index, "name"
            )


def _name_for(sources: Sequence[Source]) -> str:
    """Readable by its first source, and told apart by a digest of all the starts, in any order."""
    starts = sorted(start for source in sources for start in (*source.start, source.urls) if start)
    if not starts:
        return "job"
    label = host(starts[0]) if "://" in starts[0] else min(source.name for source in sources)
    return f"{label[:60]}-{hashlib.sha256(json.dumps(starts).encode()).hexdigest()[:8]}"


def _contact_from_environment() -> str | None:
    contact = os.environ.get(CONTACT_VARIABLE, "").strip()
    try:
        return identity.check_contact(contact) if contact else None
    except ValueError as error:
        raise ValueError(f"${CONTACT_VARIABLE}: {error}") from None
