"""Each test lowers the limit on open files in a process of its own."""

import subprocess
import sys

import pytest

pytest.importorskip("resource")


def with_limit(soft, hard, code):
    script = f"import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, ({soft}, {hard}))\n{code}"
    return subprocess.run(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@pytest.mark.parametrize(
    ("soft", "hard", "expected"),
    [(512, 512, "100 512"), (64, 512, "100 264"), (64, 128, "32 128"), (40, 40, "1 40")],
)
def test_the_soft_limit_is_raised_as_far_as_needed_and_allowed(soft, hard, expected):
    code = """
from mannerly.net.open_files import affordable_concurrency
print(affordable_concurrency(100), resource.getrlimit(resource.RLIMIT_NOFILE)[0])"""
    assert with_limit(soft, hard, code).strip() == expected


@pytest.mark.parametrize("proxied", [False, True])
def test_running_out_of_files_is_neither_the_sites_fault_nor_the_proxys(site, proxied):
    code = f"""
import asyncio, contextlib, os
from mannerly.net.egress import ProxyConfig
from mannerly.net.http.transport import HttpTransport
from mannerly.net.transport import Request, SendGuard

async def main():
    exits = [ProxyConfig("a", {site.url!r})] * {proxied}
    async with HttpTransport(user_agent="a", timeout=9, connect_timeout=9, concurrency=1, exits=exits) as net:
        with contextlib.suppress(OSError):
            while True:
                os.dup(1)
        guard = SendGuard(lambda: True, print)
        response = await net.fetch(Request({site.url!r}, {{}}, 9, guard, may_be_private=True))
        print(response.fault, net.proxy_wait(None))

asyncio.run(main())"""
    assert with_limit(64, 64, code).strip() == "withdrawn 0.0"
