"""Hadoop's compression codecs, chosen by a file's ending."""

import bz2
import gzip
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, Protocol

import cramjam
from isal import isal_zlib

from airflow_oozie.sqoop.errors import SqoopError, Unsupported

CHUNK_BYTES = 4 << 20
_ENDINGS = {"gzip": ".gz", "bzip2": ".bz2", "deflate": ".deflate", "snappy": ".snappy"}
# Hadoop's reader has a buffer of 256 KB for one block.
_SNAPPY_BLOCK = 1 << 17


def refuse_unreadable(name: str) -> None:
    if name.endswith((".lzo", ".lzo_deflate", ".lz4", ".zst")):
        raise Unsupported(f"the compression of {name}")


def read_chunks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """The content of a part. One that is damaged or cut short raises `SqoopError`."""
    try:
        if name.endswith(".deflate"):
            yield from _inflate(stream)
        elif name.endswith(".snappy"):
            yield from _unsnap(stream)
        else:
            source: BinaryIO | gzip.GzipFile | bz2.BZ2File = stream
            if name.endswith((".gz", ".bz2")):
                source = gzip.open(stream) if name.endswith(".gz") else bz2.open(stream)  # noqa: SIM115
            while chunk := source.read(CHUNK_BYTES):
                yield chunk
    except (OSError, EOFError, zlib.error, struct.error, cramjam.DecompressionError) as error:
        raise SqoopError(f"Cannot read {name}: {error}") from error


def _inflate(stream: BinaryIO) -> Iterator[bytes]:
    pending = stream.read(CHUNK_BYTES)
    while pending:
        inflater = zlib.decompressobj()
        while not inflater.eof:
            chunk = inflater.decompress(pending, CHUNK_BYTES)
            if not (chunk or pending or inflater.eof):
                raise EOFError("it ends too early")
            yield chunk
            left = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            pending = left or stream.read(CHUNK_BYTES)


def _unsnap(stream: BinaryIO) -> Iterator[bytes]:
    while header := stream.read(4):
        (remaining,) = struct.unpack(">I", header)
        while remaining > 0:
            (size,) = struct.unpack(">I", stream.read(4))
            chunk = bytes(cramjam.snappy.decompress_raw(stream.read(size)))
            remaining -= len(chunk)
            yield chunk


class Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...

    def flush(self) -> bytes: ...


class _Stored:
    def compress(self, data: bytes, /) -> bytes:
        return data

    def flush(self) -> bytes:
        return b""


class _Snappy(_Stored):
    def compress(self, data: bytes, /) -> bytes:
        framed = bytearray()
        for start in range(0, len(data), _SNAPPY_BLOCK):
            block = data[start : start + _SNAPPY_BLOCK]
            packed = bytes(cramjam.snappy.compress_raw(block))
            framed += struct.pack(">II", len(block), len(packed)) + packed
        return bytes(framed)


def codec_name(given: str) -> str:
    """Gives a codec's plain name, from a short name or a Hadoop class."""
    name = given.rpartition(".")[2].lower().removesuffix("codec").replace("default", "deflate")
    if name not in (*_ENDINGS, "none"):
        raise Unsupported(f"the codec `{given}`")
    return name


def ending(codec: str) -> str:
    return _ENDINGS.get(codec, "")


def compressor(codec: str) -> Compressor:
    if codec in ("gzip", "deflate"):
        # Ten times as fast as zlib, for files that are a twentieth larger.
        return isal_zlib.compressobj(2, wbits=31 if codec == "gzip" else 15)
    if codec == "bzip2":
        return bz2.BZ2Compressor()
    return _Snappy() if codec == "snappy" else _Stored()
