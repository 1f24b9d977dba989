"""How a request goes wrong. No message holds a URL's query, a header's value or a credential."""

import errno
import os
import ssl

from mannerly.errors import MannerlyError
from mannerly.model import Fault

_EXHAUSTED = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM}
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)  # OpenSSL's X509_V_ERR codes


class Failed(Exception):
    """The request ends here, with this fault."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.fault = fault


class ProxyFailed(Exception):
    """The proxy is provably at fault, and the site has seen nothing."""


class StreamCut(MannerlyError):
    """A download ended before its last byte."""


def explain_os_error(error: OSError) -> Failed:
    if error.errno in _EXHAUSTED and not isinstance(error, ssl.SSLError):
        return Failed(Fault.WITHDRAWN, f"this machine has no socket to spare ({_words(error)})")
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = "; to trust its authority, set SSL_CERT_FILE" * (
            getattr(error, "verify_code", 0) in _UNKNOWN_AUTHORITY
        )
        return Failed(
            Fault.CERTIFICATE, f"bad certificate: {getattr(error, 'verify_message', error)}{advice}"
        )
    if isinstance(error, ssl.SSLError):
        return Failed(Fault.DROPPED, f"TLS failed: {(error.reason or 'no reason').lower().replace('_', ' ')}")
    return Failed(Fault.TIMEOUT if isinstance(error, TimeoutError) else Fault.DROPPED, _words(error))


def _words(error: OSError) -> str:
    if getattr(error, "winerror", None) and error.strerror:  # its errno is mostly just EINVAL
        return error.strerror.rstrip(".").lower()
    if error.errno:
        return os.strerror(error.errno).lower()
    return "connection timed out" if isinstance(error, TimeoutError) else "connection failed"
