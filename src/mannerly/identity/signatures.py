"""Web Bot Auth: HTTP message signatures (RFC 9421) by an Ed25519 key, and the directory that publishes it."""

import json
import os
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from typing import TYPE_CHECKING, Self

from mannerly.job import Signing
from mannerly.job.keys import read_key
from mannerly.parse import urls

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

DIRECTORY_PATH = "/.well-known/http-message-signatures-directory"
DIRECTORY_TYPE = "application/http-message-signatures-directory+json"
REQUEST_LIFETIME = 300
"""Seconds. Enough for a slow connection and a clock that is a little off, and little use to a replay."""
NONCE_BYTES = 64

_LABEL = "sig1"


class Signer:
    def __init__(self, key: "Ed25519PrivateKey", origin: str, *, legacy: bool = False) -> None:
        self._key, self.origin, self._legacy = key, origin, legacy
        public = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(key.public_key().public_bytes_raw())}
        canonical = json.dumps(public, separators=(",", ":"), sort_keys=True)
        self.key_id = _base64url(sha256(canonical.encode()).digest())  # its thumbprint, RFC 7638
        self.directory = json.dumps({"keys": [public | {"kid": self.key_id, "use": "sig"}]}).encode() + b"\n"

    @classmethod
    def of(cls, signing: Signing) -> Self:
        return cls(read_key(signing.key), signing.directory, legacy=signing.legacy)

    def request_headers(self, url: str, now: float) -> dict[str, str]:
        agent = f'"{self.origin}"'
        member = '"signature-agent"' if self._legacy else f'"signature-agent";key="{_LABEL}"'
        covered = {'"@authority"': _authority(url), member: agent}
        return {
            "Signature-Agent": agent if self._legacy else f"{_LABEL}={agent}",
            **self._signature(covered, "web-bot-auth", now, now + REQUEST_LIFETIME),
        }

    def directory_headers(self, now: float, until: float) -> dict[str, str]:
        """To serve `directory` with. They prove that the key's holder means it to be at this origin."""
        digest = f"sha-256=:{_base64(sha256(self.directory).digest())}:"
        covered = {'"@authority";req': _authority(self.origin)}
        if not self._legacy:
            covered['"content-digest"'] = digest
        return {
            "Content-Type": DIRECTORY_TYPE,
            "Content-Digest": digest,
            **self._signature(covered, "http-message-signatures-directory", now, until),
        }

    def _signature(self, covered: dict[str, str], tag: str, now: float, until: float) -> dict[str, str]:
        parameters = (
            f'({" ".join(covered)});created={int(now)};expires={int(until)};keyid="{self.key_id}"'
            f';alg="ed25519";nonce="{_base64(os.urandom(NONCE_BYTES))}";tag="{tag}"'
        )
        lines = covered | {'"@signature-params"': parameters}
        base = "\n".join(f"{name}: {value}" for name, value in lines.items())  # RFC 9421 §2.5
        return {
            "Signature-Input": f"{_LABEL}={parameters}",
            "Signature": f"{_LABEL}=:{_base64(self._key.sign(base.encode()))}:",
        }


def _authority(url: str) -> str:
    return urls.origin(url).partition("://")[2]


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")
