"""Which authorities are trusted: those that the environment names, or else the system's."""

import os
import ssl
import sys
from pathlib import Path

from mannerly.errors import MachineError

_OF_OPENSSL = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_OF_OTHER_TOOLS = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def client_context() -> ssl.SSLContext:
    """Slow to make, since it reads the trusted certificates."""
    named = {name: place for name in (*_OF_OPENSSL, *_OF_OTHER_TOOLS) if (place := os.environ.get(name))}
    # On Linux OpenSSL's store is the system's, and truststore would read it anew for each connection.
    if named or (sys.platform not in ("darwin", "win32") and _has_default_store()):
        context = _openssl_context(named)
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # it refuses chains that browsers accept
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate authority may be the trusted one
    context.set_alpn_protocols(["http/1.1"])
    return context


def _openssl_context(named: dict[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    others = {named[name] for name in _OF_OTHER_TOOLS if name in named}
    folders = {place for place in others if Path(place).is_dir()}
    for place in others - {ssl.get_default_verify_paths().cafile}:
        try:
            context.load_verify_locations(*((None, place) if place in folders else (place,)))
        except OSError:
            raise _no_authorities({name: one for name, one in named.items() if one == place}) from None
    if not (context.cert_store_stats()["x509"] or folders or _has_default_folder()):
        raise _no_authorities(named)
    return context


def _has_default_store() -> bool:
    return bool(ssl.get_default_verify_paths().cafile) or _has_default_folder()


def _has_default_folder() -> bool:
    """OpenSSL reads a folder's certificates only when it needs them."""
    folder = ssl.get_default_verify_paths().capath
    return bool(folder and any(Path(folder).glob("*.0")))


def _no_authorities(named: dict[str, str]) -> MachineError:
    places = ", ".join(f"{name}={place}" for name, place in named.items()) or "this system's store"
    return MachineError(
        f"No site can be verified: no certificate of an authority was found in {places}. "
        "Mend or unset that, or set SSL_CERT_FILE to a PEM file of the authorities to trust."
    )
