"""The private key with which a job signs its requests. The job holds its path, never the key."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mannerly.errors import JobError, UsageError
from mannerly.extras import needs

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

LONGEST_KEY_FILE = 64 * 1024

_MAKE_ONE = "`mannerly identity JOB.toml --new-key` makes one"


def read_key(path: str) -> "Ed25519PrivateKey":
    with needs("sign", "Signing requests"):
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        with Path(path).open("rb") as file:
            key = load_pem_private_key(file.read(LONGEST_KEY_FILE), password=None)
    except OSError as error:
        raise JobError(f"The signing key {path} cannot be read: {error.strerror}. {_MAKE_ONE}.") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise JobError(
            f"{path} is not an Ed25519 private key in PEM without a passphrase. "
            f"Name a new file in signing.key, and {_MAKE_ONE}."
        )
    return key


def make_key(path: str) -> None:
    """Write a new key that only its owner can read. No file is ever replaced."""
    with needs("sign", "Making a signing key"):
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    pem = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(pem)
    except FileExistsError:
        raise UsageError(
            f"{path} exists, and was left as it is. Leave out --new-key, or name a new file in signing.key."
        ) from None
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Fix signing.key.") from None
