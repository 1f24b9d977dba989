"""The files to publish, and their writing. Nothing secret is among them."""

from collections.abc import Iterator
from pathlib import Path

from mannerly.errors import MachineError, UsageError
from mannerly.identity.page import MARK, addresses_json, job_addresses, page, proxy_addresses
from mannerly.identity.signatures import DIRECTORY_PATH, Signer
from mannerly.job import Job
from mannerly.job.identity import check_contact
from mannerly.job.keys import make_key
from mannerly.units import DAY, iso_time

DIRECTORY_LIFETIME = 365 * DAY
"""A static host cannot sign each response, so the directory's signature must last."""

_COMMON_NAMES = ("index.html", "_headers")


def publish(
    job: Job, folder: Path, now: float, *, about: str | None, email: str | None, new_key: bool
) -> list[Path]:
    """Write the files, after every check has passed, and return their paths."""
    _check_words(job, email)
    _check_folder(job, folder)
    if new_key:
        if not job.signing:
            raise UsageError(
                '--new-key needs a job file with a table [signing], which has key = "bot.pem" '
                'and directory = "https://your.site".'
            )
        make_key(job.signing.key)
    signer = Signer.of(job.signing) if job.signing else None
    files = {
        "index.html": page(job, signer, about=about, email=email),
        "addresses.json": addresses_json(job_addresses(job), now),
    }
    if signer:
        files |= {DIRECTORY_PATH[1:]: signer.directory.decode(), "_headers": _headers_file(signer, now)}
    return [_write(folder / name, text) for name, text in files.items()]


def gaps(job: Job, email: str | None) -> Iterator[str]:
    """What an operator would miss on the page."""
    if "://" not in (email or job.contact or ""):
        if "://" not in (job.contact or ""):
            yield "Once the page is online, make its URL the job's contact, and write it again with --email."
    elif not email:
        yield "The page gives only its own URL as a contact. Add --email, so that a site can write to you."
    if not job.egress and not job.addresses:
        yield "No address is listed. Give this machine's public one with --address, or addresses in the job."
    for egress in job.egress:
        if not proxy_addresses(egress):
            yield f"The proxy {egress.name} is not listed. Give its [[egress]] the addresses that sites see."


def _check_words(job: Job, email: str | None) -> None:
    if not job.contact:
        raise UsageError("The page needs a contact: the URL at which it will be. Give it with --contact.")
    try:
        check_contact(email or job.contact)
    except ValueError as error:
        raise UsageError(f"--email {error}.") from None


def _check_folder(job: Job, folder: Path) -> None:
    if job.signing and Path(job.signing.key).resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"The private key would be published with {folder}. Name another folder with -o.")
    for path in (folder / name for name in _COMMON_NAMES):
        if path.is_file() and MARK.encode() not in path.read_bytes():
            raise UsageError(f"{path} is not Mannerly's, and was left as it is. Name another folder with -o.")


def _headers_file(signer: Signer, now: float) -> str:
    """In the format of Netlify and Cloudflare Pages."""
    until = now + DIRECTORY_LIFETIME
    headers = [f"  {name}: {value}" for name, value in signer.directory_headers(now, until).items()]
    return "\n".join([f"# {MARK}. Run it again before {iso_time(until)[:10]}.", DIRECTORY_PATH, *headers, ""])


def _write(path: Path, text: str) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))
    except OSError as error:
        raise MachineError(f"{path} cannot be written: {error.strerror}. Name another folder.") from None
    return path
