"""Undo content codings, piece by piece. A cut or undecoded body never passes for a whole one.

Labels are often wrong, so a body's first bytes overrule its label wherever they are unmistakable.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Protocol

import brotli
import zstandard

ACCEPTED = "gzip, deflate, br, zstd"
MAX_STACKED = 4

_CODINGS = {"gzip", "deflate", "br", "zstd", "compress", "dcb", "dcz", "aes128gcm"}
_GZIP = (b"\x1f\x8b",)
_ZSTD = (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % n for n in range(0x50, 0x60)))  # RFC 8878 §3.1
_PLAIN_FILES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\xff\xfe<\0", b"\xfe\xff\0<")
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # WHATWG MIME Sniffing §3
_SNIFFED = 256  # this many coded bytes are as good as certain to hold a binary one
_STEP = 1 << 16


class Undecodable(ValueError):
    """The body is cut short, damaged, or in a coding that we cannot undo."""


class TooLarge(ValueError):
    """The decoded body is over the limit."""


def decode(body: bytes, label: str, limit: int) -> bytes:
    """A whole body, free of the codings that its Content-Encoding names."""
    decoder = Decoder(label, limit)
    decoder.feed(body)
    decoder.finish()
    return decoder.body


class Decoder:
    """`feed` it a body's pieces, then `finish`. Even after an error, `body` has what was decoded."""

    def __init__(self, label: str, limit: int) -> None:
        self._limit = self._room = limit
        self._pieces: list[bytes] = []
        # Labels such as "identity", "none" and "utf-8" name no coding, and browsers pass over them.
        names = [name.strip().removeprefix("x-") for name in label.lower().split(",")] if label else []
        self._layers = [_Layer(name, limit) for name in reversed(names) if name in _CODINGS]

    @property
    def body(self) -> bytes:
        return b"".join(self._pieces)

    @property
    def size(self) -> int:
        return self._limit - self._room

    def feed(self, data: bytes) -> None:
        if self._layers:
            self._decode(data, last=False)
        else:
            self._keep(data)

    def finish(self) -> None:
        if self._layers:
            self._decode(b"", last=True)

    def _decode(self, data: bytes, *, last: bool) -> None:
        if len(self._layers) > MAX_STACKED:
            raise Undecodable(f"the body has more than {MAX_STACKED} content codings")
        pieces = iter((data,))
        for layer in self._layers:
            pieces = layer.undo(pieces, last=last)
        for piece in pieces:
            self._keep(piece)

    def _keep(self, piece: bytes) -> None:
        self._pieces.append(piece[: self._room])
        if len(piece) > self._room:
            self._room = 0
            raise TooLarge(f"the body is over {self._limit:,} bytes")
        self._room -= len(piece)


class _Codec(Protocol):
    @property
    def whole(self) -> bool: ...

    def undo(self, data: bytes) -> Iterator[bytes]:
        """Decode in bounded steps, so that the reader can stop a bomb between two of them."""


class _Layer:
    """One labelled coding. It holds back the first bytes until they show what the body really is."""

    def __init__(self, name: str, limit: int) -> None:
        self._name = name
        self._room = 2 * limit + _STEP  # ends input that decodes to nothing, however long it goes on
        self._head = b""
        self._codec: _Codec | None = None

    def undo(self, pieces: Iterator[bytes], *, last: bool) -> Iterator[bytes]:
        try:
            for piece in pieces:
                if self._codec is not None:
                    yield from self._codec.undo(piece)
                else:
                    self._head += piece
                    if len(self._head) >= _SNIFFED or self._head.startswith(_GZIP + _ZSTD):
                        yield from self._begin()
                self._room -= len(piece)
                if self._room < 0:
                    raise TooLarge(f"the {self._name} body is far over the size limit before decoding")
            if last and self._codec is None:
                yield from self._begin()
        except (zlib.error, brotli.error, zstandard.ZstdError):
            raise Undecodable(f"the body is not valid {self._name}") from None
        if last and self._codec is not None and not self._codec.whole:
            raise Undecodable(f"the {self._name} stream ends early")

    def _begin(self) -> Iterator[bytes]:
        self._codec = _choose(self._name, self._head)
        return self._codec.undo(self._head)


def _choose(name: str, head: bytes) -> _Codec:
    if head.startswith(_GZIP):
        return _Members(partial(zlib.decompressobj, 31), _GZIP, piece_size=4096)
    if head.startswith(_ZSTD):
        return _Members(zstandard.ZstdDecompressor().decompressobj, _ZSTD, piece_size=128)
    if head.startswith(_PLAIN_FILES) or _is_text(name, head):
        return _Plain()
    return _unmarked(name, head)


def _unmarked(name: str, head: bytes) -> _Codec:
    """The codec for the codings that have no magic number."""
    if name == "br":
        return _Brotli()
    if name not in ("deflate", "gzip"):
        raise Undecodable(f"the body is labelled {name}, and cannot be decoded as that")
    wrapped = len(head) > 1 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0  # RFC 1950 §2.2
    return _Members(partial(zlib.decompressobj, 15 if wrapped else -15), (), piece_size=4096)


def _is_text(name: str, head: bytes) -> bool:
    if _BINARY.search(head, 0, _SNIFFED) or _is_cut_magic(head, _GZIP + _ZSTD):
        return False
    if len(head) >= _SNIFFED or not head:
        return True
    try:  # A few coded bytes can look like text by chance, but then they decode without an error.
        codec = _unmarked(name, head)
        list(islice(codec.undo(head), 2))
    except (Undecodable, zlib.error, brotli.error):
        return True
    return (
        not codec.whole
        and len(head) > 1
        and "".join(head.decode(errors="surrogateescape").split()).isprintable()
    )


def _is_cut_magic(data: bytes, magics: tuple[bytes, ...]) -> bool:
    return bool(data) and any(magic.startswith(data) for magic in magics)


class _Plain:
    whole = True

    def undo(self, data: bytes) -> Iterator[bytes]:
        yield data


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    @property
    def whole(self) -> bool:
        return bool(self._stream.is_finished())

    def undo(self, data: bytes) -> Iterator[bytes]:
        # The library fails on bytes after the stream's end, so a stray last line break goes in byte by byte.
        end = max(len(data.rstrip()), len(data) - 8)
        for part in (data[:end], *(data[at : at + 1] for at in range(end, len(data)))):
            while not self.whole and (piece := self._stream.process(part, output_buffer_limit=_STEP)):
                part = b""
                yield piece


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, /) -> bytes: ...


class _Members:
    """Streams laid end to end (RFC 1952 §2.2). Bytes that open no further one are ignored, as by browsers."""

    def __init__(self, new: Callable[[], _Stream], magics: tuple[bytes, ...], *, piece_size: int) -> None:
        self._new, self._magics = new, magics
        self._piece_size = piece_size  # as much input as can grow to about 4 MB
        self._stream = new()
        self._between = b""

    @property
    def whole(self) -> bool:
        return self._stream.eof and not _is_cut_magic(self._between, self._magics)

    def undo(self, data: bytes) -> Iterator[bytes]:
        for start in range(0, len(data), self._piece_size):
            rest = data[start : start + self._piece_size]
            while rest:
                if self._stream.eof and not (rest := self._next_member(rest)):
                    break
                yield self._stream.decompress(rest)
                rest = self._stream.unused_data if self._stream.eof else b""

    def _next_member(self, data: bytes) -> bytes:
        data = self._between + data
        if data.startswith(self._magics):
            self._stream, self._between = self._new(), b""
            return data
        self._between = data[:4]  # the longest magic number
        return b""
