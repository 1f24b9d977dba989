"""One Chromium process, sealed: it can resolve no name, reach no address and save no file."""

import asyncio
import os
import shutil
import signal
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from mannerly.errors import MachineError, UsageError
from mannerly.render.devtools import BROWSER, BrowserGone, DevTools
from mannerly.render.limits import MOST_MEMORY
from mannerly.text import quotable

VARIABLE = "MANNERLY_BROWSER"
STARTING_TIME = 60.0
LONGEST_MESSAGE = 2**31

_NAMES = (
    *("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser"),
    *("google-chrome", "google-chrome-stable"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_SEAL = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://sealed.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",
    "--deny-permission-prompts",
)
_UNWANTED_FEATURES = (
    *("BackForwardCache", "Prerender2", "MediaRouter", "WebRtcHideLocalIpsWithMdns", "Translate"),
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "PreloadTopChromeWebUI"),
    *("OptimizationHints", "AutofillServerCommunication", "PaintHolding"),
    # Each of these would cost a page a process or a widget of its own.
    *("RenderDocument", "ProactivelySwapBrowsingInstance", "SpareRendererForSitePerProcess"),
    # A page must keep the origin that it was fetched from.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "HttpsFirstModeIncognito"),
    # The gate decides what is private. To the browser, no response comes from any address.
    "LocalNetworkAccessChecks",
)
_LEAN = (
    *("--headless", "--no-first-run", "--no-startup-window", "--mute-audio", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-extensions", "--disable-component-extensions-with-background-pages"),
    *("--disable-breakpad", "--disable-gpu", "--disable-dev-shm-usage", "--disable-hang-monitor"),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding"),
    *("--disable-backgrounding-occluded-windows", "--disable-ipc-flooding-protection"),
    *("--disable-software-rasterizer", "--force-prefers-reduced-motion", "--animation-duration-scale=0"),
    *("--password-store=basic", "--use-mock-keychain"),
    "--disable-site-isolation-trials",  # so that a page's frames share its clock
    f"--disable-features={','.join(_UNWANTED_FEATURES)}",
    f"--js-flags=--max-old-space-size={MOST_MEMORY >> 20}",
)
_WITH_PIPE = 'exec "$0" "$@" 3<&0 4>&0 </dev/null'
"""Chromium reads commands from descriptor 3 and writes to 4. It exits when they close, as after kill -9."""
_FOLDER = "mannerly-browser-"


def find() -> str:
    """The program's path."""
    if os.name != "posix":
        raise UsageError("Rendering needs Linux or macOS. On Windows, run Mannerly under WSL.")
    named = os.environ.get(VARIABLE)
    if path := next(filter(None, map(shutil.which, [named] if named else _NAMES)), None):
        return str(Path(path).absolute())
    why = f"${VARIABLE} is {named!r}, which is no program" if named else "none is on the PATH"
    raise UsageError(
        f"Rendering needs Chromium, and {why}. Install it (`apt install chromium`, or Google Chrome), "
        f"or set ${VARIABLE} to its path."
    )


class Browser:
    def __init__(self, process: asyncio.subprocess.Process, devtools: DevTools, folder: Path) -> None:
        self._process, self.devtools, self._folder = process, devtools, folder

    @classmethod
    async def start(cls, user_agent: str) -> Self:
        program = find()
        _remove_orphaned_folders()
        folder = Path(tempfile.mkdtemp(prefix=f"{_FOLDER}{os.getpid()}-"))
        flags = [*_SEAL, *_LEAN, f"--user-agent={user_agent}", f"--user-data-dir={folder}"]
        if os.geteuid() == 0:  # its sandbox refuses root
            flags.append("--no-sandbox")
        ours, theirs = socket.socketpair()
        with theirs, (folder / "log").open("wb") as log:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _WITH_PIPE, program, "--remote-debugging-pipe", *flags),
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                cwd=folder,
                env=_environment(folder),
                start_new_session=True,
            )
        browser = cls(
            process, DevTools(*await asyncio.open_connection(sock=ours, limit=LONGEST_MESSAGE)), folder
        )
        try:
            async with asyncio.timeout(STARTING_TIME):
                await browser.devtools.ask(BROWSER, "Fetch.enable")
        except BaseException as error:
            said = (folder / "log").read_text(errors="replace").strip().splitlines()
            await browser.close()
            if not isinstance(error, BrowserGone | TimeoutError):
                raise
            why = next((line for line in said if "FATAL" in line), said[-1] if said else "it said nothing")
            raise MachineError(
                f"The browser {program} did not start: {quotable(why)}. "
                f"Fix that, or set ${VARIABLE} to the path of another Chromium."
            ) from None
        return browser

    def memory(self) -> int:
        """The resident bytes of its largest process."""
        sizes = [0]
        with suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    sizes.append(child.memory_info().rss)
        return max(sizes)

    async def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self.devtools.close()
        try:
            await self._process.wait()
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)


def _environment(folder: Path) -> dict[str, str]:
    """It gets none of the job's secrets, and writes only in its own folder."""
    kept = ("PATH", "HOME", "LANG", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "FONTCONFIG_FILE")
    own = {"XDG_CONFIG_HOME": str(folder), "TMPDIR": "."}  # the whole path may be too long for a socket's
    return {name: os.environ[name] for name in kept if name in os.environ} | own


def _remove_orphaned_folders() -> None:
    """Those of processes that were killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER}*"):
        owner = folder.name.removeprefix(_FOLDER).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(folder, ignore_errors=True)
