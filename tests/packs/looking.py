"""What packs hold, by the files alone."""

import re

import zstandard


def titles(contents):
    """A pack is a row of zstd frames."""
    unpack = zstandard.ZstdDecompressor().stream_reader
    text = b"".join(unpack(one, read_across_frames=True).read() for one in contents).decode()
    return sorted(re.findall("<title>(.*?)</title>", text))


def titles_in(folder):
    return titles(file.read_bytes() for file in folder.rglob("*.pack"))


def all_but(*numbers):
    return sorted(["Home", *(f"Page {n}" for n in range(12) if n not in numbers)])
