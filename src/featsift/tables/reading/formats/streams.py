"""A file's bytes, unpacked, and its text."""

import codecs
import io
import zipfile
from compression import bz2, gzip, lzma, zstd
from pathlib import Path
from typing import IO, cast

import pyarrow as pa

from featsift.errors import DataError, OptionError
from featsift.tables.limits import MAX_LINE_BYTES, MAX_TEXT_BYTES

_HEAD_BYTES = 2**18
# A table has too little prose to tell other code pages from Western European; they must be named.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def open_bytes(path: Path) -> IO[bytes]:
    """Open a plain, gzip, bzip2, xz, Zstandard or one-file zip file, whatever its name."""
    with path.open("rb") as file:
        magic = file.read(10)
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.open(path))
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        return bz2.open(path)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.open(path)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        return cast(IO[bytes], zstd.open(path))
    if not magic.startswith(b"PK\x03\x04"):
        _check_bytes(path, path.stat().st_size)
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            names = [member.filename for member in members[:10]]
            raise DataError(f"{path} holds {len(members)} files: {names}. Unzip the ones to read.")
        _check_bytes(path, members[0].file_size)
        try:
            return archive.open(members[0])
        except RuntimeError as error:  # A password, or a method that zipfile lacks.
            raise DataError(f"Cannot unpack {path}: {error}. Unzip it first.") from error


def open_for_arrow(path: Path) -> pa.NativeFile:
    """The same bytes as `open_bytes`, in a stream that Arrow's threads read without Python."""
    with open_bytes(path) as stream:
        if isinstance(stream, gzip.GzipFile):
            return pa.input_stream(path, compression="gzip")
        if isinstance(stream, io.BufferedReader):
            return pa.input_stream(path, compression=None)
        return pa.BufferReader(stream.read())


def read_head(path: Path) -> bytes:
    """The first lines, whole."""
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
        rest = stream.readline(MAX_LINE_BYTES)
        if len(rest) == MAX_LINE_BYTES and b"\r" not in rest:
            raise DataError(f"{path} has a line of over {MAX_LINE_BYTES:,} bytes, the limit.")
        # Wide encodings must end on a whole character.
        padding = -len(head + rest) % 4 if b"\0" in head else 0
        return head + rest + stream.read(padding)


def find_encoding(path: Path, sample: bytes, given: str | None) -> str:
    if given:
        try:
            "a".encode(given)
        except LookupError:
            raise OptionError(f"Unknown encoding {given!r}. Try utf-8 or cp1252.") from None
        return codecs.lookup(given).name
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"  # Nothing to detect, and chardet would load 26 MB of language models.
    import chardet

    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise not_text(path)
    return codecs.lookup(found["encoding"]).name.removesuffix("-sig")


def open_text(path: Path, encoding: str) -> IO[str]:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    return io.TextIOWrapper(open_bytes(path), codec, newline="")


def not_text(path: Path) -> DataError:
    return DataError(
        f"{path} is binary, not a table. featsift reads CSV, TSV, Parquet, Excel, ARFF and MATLAB "
        "files. If it is text, name its encoding with --encoding."
    )


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise DataError(f"{path} holds {size:,} bytes; the limit is {MAX_TEXT_BYTES:,}. Sample it.")
