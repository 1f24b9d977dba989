"""The bound on bodies in memory, by itself and on real sockets."""

import asyncio
import gzip
import random

import brotli
import pytest

from mannerly.errors import MachineError
from mannerly.model import Fault
from mannerly.net.memory import MIN_CLAIMS, SMALL_BODY, MemoryLimit
from support.sites import Reply

MB = 10**6
BODY = b"some plain words " * 120_000


async def fill(limit):
    """Reservations that leave no room and no claim."""
    holders = [limit.reserve() for _ in range(1 + MIN_CLAIMS)]
    for holder in holders:
        await holder.wait_for_room(100 * MB)
        holder.grow_to(100 * MB)
    return holders


@pytest.mark.parametrize("seed", range(20))
def test_every_reader_ends_within_the_bound_though_one_stalls_and_some_are_cancelled(seed):
    chance, limit, peaks = random.Random(seed), MemoryLimit(100), []

    async def read(size):
        reservation = limit.reserve()
        try:
            while reservation.size < size:
                await reservation.wait_for_room(30)
                reservation.grow_to(min(size, reservation.size + chance.randint(1, 30)))
                peaks.append(limit.held)
                await asyncio.sleep(0)
            reservation.finish(size)
            await asyncio.sleep(0)
        finally:
            reservation.release()
            reservation.release()

    async def main():
        hoarder, stalled = limit.reserve(), limit.reserve()
        hoarder.grow_to(100)
        await stalled.wait_for_room(30)
        if seed % 2:
            hoarder.release()
        readers = [asyncio.create_task(read(chance.randint(1, 30))) for _ in range(60)]
        for reader in chance.sample(readers, 10):
            await asyncio.sleep(0)
            reader.cancel()
        done, waiting = await asyncio.wait(readers, timeout=10)
        assert not waiting
        assert all(reader.cancelled() or reader.result() is None for reader in done)
        hoarder.release()

    asyncio.run(main())
    assert max(peaks) <= 2 * 100 + 30
    assert limit.held == 0


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(BODY),
        Reply([BODY], headers={"Connection": "close"}),
        Reply(gzip.compress(BODY, mtime=0), headers={"Content-Encoding": "gzip"}),
        Reply(brotli.compress(BODY, quality=5), headers={"Content-Encoding": "br", "Connection": "close"}),
    ],
    ids=["length", "chunked", "gzip", "brotli"],
)
def test_a_large_body_waits_off_the_clock_and_a_small_one_passes(new_site, new_fetch, tls, reply):
    site, fetch, limit = new_site(tls=tls), new_fetch(timeout=600), MemoryLimit(MB)
    site["/large"], site["/small"] = reply, Reply(bytes(SMALL_BODY))
    large = limit.reserve()

    async def main():
        holders = await fill(limit)
        request = fetch.request(site.url + "/large", max_size=10 * MB, reservation=large)
        waiting = asyncio.create_task(fetch.transport.fetch(request))
        small = await fetch.transport.fetch(fetch.request(site.url + "/small", reservation=limit.reserve()))
        await asyncio.sleep(0.2)
        assert (len(small.body), waiting.done(), large.size) == (SMALL_BODY, False, 0)
        for holder in holders:
            holder.release()
        return await waiting

    assert fetch.run(main()).body == BODY
    assert limit.held == len(BODY) + SMALL_BODY


def test_a_wait_holds_the_site_back_and_is_not_its_slowness(site, new_fetch):
    fetch, limit, sent = new_fetch(timeout=2), MemoryLimit(MB), []
    site["/"] = Reply(sent.append(1) or bytes(MB) for _ in range(60))

    async def main():
        holders = await fill(limit)
        request = fetch.request(site.url, max_size=100 * MB, reservation=limit.reserve())
        waiting = asyncio.create_task(fetch.transport.fetch(request))
        await asyncio.sleep(2.5)
        assert len(sent) < 50  # the system's buffers take some
        holders[-1].release()
        return await waiting

    response = fetch.run(main())
    assert (response.fault, len(response.body)) == (None, 60 * MB)
    assert response.elapsed < 2.5


def test_a_failed_body_holds_nothing(site, fetch):
    limit = MemoryLimit()
    site["/"] = Reply([BODY])
    assert (fetch(site.url, reservation=limit.reserve()).fault, limit.held) == (Fault.TOO_LARGE, 0)


@pytest.mark.parametrize(
    "place", ["mannerly.parse.codings.Decoder.feed", "aiohttp.streams.StreamReader.feed_data"]
)
@pytest.mark.parametrize("body", [b"a", [0.05, b"a"]], ids=["with-the-head", "later"])
def test_running_out_of_memory_is_not_the_urls_fault(site, fetch, monkeypatch, place, body):
    def fail(*_):
        raise MemoryError

    site["/"] = Reply(body)
    monkeypatch.setattr(place, fail)
    with pytest.raises(MachineError, match="out of memory"):
        fetch(site.url)
