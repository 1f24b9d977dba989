"""The policy files that bear on one page, and those that went unread."""

from dataclasses import replace
from hashlib import sha256
from math import inf
from typing import NamedTuple

from mannerly.model import Purpose
from mannerly.rules.policy_history import Files
from mannerly.rules.site import Site
from mannerly.rules.tasks import Role

_NAMES = {Role.ROBOTS: "robots.txt", Role.TDMREP: "tdmrep.json", Role.RSL: "an RSL file"}


class Policy(NamedTuple):
    then: Files = ()
    now: Files = ()
    unchecked: tuple[str, ...] = ()

    @property
    def robots_sha256(self) -> str | None:
        """Of the robots.txt in force at the fetch. None if the site had none, or it was not read."""
        body = next((file.body for file in self.then if file.kind is Role.ROBOTS), None)
        return None if body is None else sha256(body).hexdigest()


def gaps(site: Site, since: float, purpose: Purpose) -> list[str]:
    """The policy files that have not been read after `since`, in words."""
    found = []
    while stale := site.stale_file(since, purpose):
        role, url = stale
        found.append(f"{_NAMES[role]} {'is stale' if url in site.fetched else 'was never read'}")
        site = replace(site, fetched=site.fetched | {url: inf})
    return list(dict.fromkeys(found))
