"""Kaldi's ark and scp files. kaldi-io writes them, and kaldi-native-io reads the compressed and text forms.

Every entry's header is checked first, because those libraries would allocate whatever a damaged one claims.
"""

import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, NamedTuple

import numpy as np

from arasid.errors import ArasidError, describe, require
from arasid.recipe.data.tables import read_table
from arasid.util.arrays import Array

LOCATION = re.compile(
    r"(?:(?P<command>.+)\|\s*|(?P<file>.+?)(?::(?P<offset>\d{1,18}))?)"
    r"(?:\[(?P<rows>[\d:]{0,30})(?:,(?P<columns>[\d:]{0,30}))?\])?"
)
MOST_COLUMNS = 1_000_000


@cache
def _kaldi_io() -> ModuleType:
    # Its import prints a banner unless KALDI_ROOT exists, and rewrites PATH.
    saved, os.environ["KALDI_ROOT"] = dict(os.environ), "/"
    import kaldi_io

    os.environ.clear()
    os.environ.update(saved)
    return kaldi_io


def write_archive(path: Path, entries: Iterable[tuple[str, Array]]) -> dict[str, int]:
    """Writes float matrices or vectors, and returns the offset of each key for an scp file."""
    offsets = {}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for key, array in entries:
            file.write(f"{key} ".encode())  # kaldi-io would write the key as Latin-1
            offsets[key] = file.tell()
            write = _kaldi_io().write_mat if array.ndim == 2 else _kaldi_io().write_vec_flt
            write(file, np.ascontiguousarray(array, np.float32))
    return offsets


class _Entry(NamedTuple):
    dimensions: int
    end: int
    """Its offset in the file."""
    float_shape: tuple[int, ...] = ()
    """Given where the entry ends in plain float32 values."""


def _survey(file: BinaryIO) -> _Entry:
    """Of the entry that starts here."""
    start, size = file.tell(), os.fstat(file.fileno()).st_size
    head = file.read(24)
    if not head.startswith(b"\0B"):
        require(head, "the archive is cut short")
        require(head.lstrip().startswith(b"["), "no matrix or vector starts here; an archive needs ':offset'")
        file.seek(start)
        for count, line in enumerate(file):
            if b"]" in line:
                return _Entry(1 + (count > 0), file.tell())
        raise ArasidError("the archive is cut short")
    token, _, fields = head[2:].partition(b" ")
    try:
        if token in (b"FM", b"DM"):
            (rows, columns), header, width = struct.unpack_from("<xixi", fields), 10, 4 if token == b"FM" else 8
        elif token in (b"FV", b"DV"):
            (rows,), columns, header, width = struct.unpack_from("<xi", fields), 1, 5, 4 if token == b"FV" else 8
        else:
            require(token in (b"CM", b"CM2", b"CM3"), "this is not a Kaldi matrix or vector")
            (rows, columns), width = struct.unpack_from("<8xii", fields), 2 if token == b"CM2" else 1
            header = 16 + (8 * columns if token == b"CM" else 0)
    except struct.error:
        raise ArasidError("the archive is cut short") from None
    sane = rows >= 0 and 0 <= columns <= MOST_COLUMNS and (token.endswith(b"V") or (rows == 0) == (columns == 0))
    require(sane, f"the header is damaged: it claims {rows} x {columns}")
    end = start + 3 + len(token) + header + rows * columns * width
    require(end <= size, f"the archive is cut short: {rows} x {columns} values need {end - size} more bytes")
    shape = (rows,) if token.endswith(b"V") else (rows, columns)
    return _Entry(len(shape), end, shape if token.startswith(b"F") else ())


def _span(text: str | None, size: int) -> slice:
    if not text or text == ":":
        return slice(None)
    first, _, last = text.partition(":")
    # Kaldi's ranges include their end, and may pass the last row by three.
    valid = first.isdecimal() and last.isdecimal() and int(first) <= int(last) < size + 3 and int(first) < size
    require(valid, f"the range {text} is outside 0:{size - 1}")
    return slice(int(first), int(last) + 1)


def _unpacked(location: str, dimensions: int) -> Array:
    import kaldi_native_io

    try:
        reader = kaldi_native_io.FloatMatrix if dimensions == 2 else kaldi_native_io.FloatVector
        return np.array(reader.read(location).numpy())
    except RuntimeError:
        raise ArasidError("the entry is damaged") from None


def _read_whole(path: str, offset: int, dimensions: int) -> Array:
    with open(path, "rb") as file:  # noqa: PTH123
        file.seek(min(offset, 2**43))
        entry, names = _survey(file), {1: "vectors", 2: "matrices"}
        require(entry.dimensions == dimensions, f"wanted {names[dimensions]} and got {names[entry.dimensions]}")
        if entry.float_shape:
            array = np.empty(entry.float_shape, "<f4")
            file.seek(entry.end - array.nbytes)
            file.readinto(array.ravel().data)
        else:
            array = _unpacked(f"{path}:{offset}", dimensions)
    require(np.isfinite(array).all(), "the entry holds NaN or infinity")
    return array


def _read(location: str, dimensions: int) -> Array:
    parts = LOCATION.fullmatch(location)
    if parts is None or "\0" in location:
        raise ArasidError("expected 'file.ark:offset'")
    if parts["command"]:
        with tempfile.NamedTemporaryFile() as output:
            status = subprocess.run(["bash", "-o", "pipefail", "-c", parts["command"]], stdout=output).returncode
            require(status == 0, f"the command ended with status {status}")
            array = _read_whole(output.name, 0, dimensions)
    else:
        array = _read_whole(parts["file"], int(parts["offset"] or 0), dimensions)
    require(dimensions == 2 or parts["columns"] is None, "a vector takes one range, not two")
    return array[tuple(map(_span, (parts["rows"], parts["columns"]), array.shape))]


def read_entry(key: str, location: str, dimensions: int) -> Array:
    """The matrix (2) or vector (1) at an scp file's `location`."""
    try:
        return _read(location, dimensions)
    except (ArasidError, OSError) as error:
        raise ArasidError(f"{key} at {location}: {describe(error)}") from None


def read_vectors(scp: Path) -> tuple[list[str], Array]:
    """An scp file's keys, and its vectors as rows."""
    locations = read_table(scp)
    require(locations, f"{scp} is empty")
    vectors = [read_entry(key, location, 1) for key, location in locations.items()]
    require(len({len(vector) for vector in vectors}) == 1, f"the vectors in {scp} differ in length")
    return list(locations), np.stack(vectors)


def read_archive(path: Path, dimensions: int) -> Iterator[tuple[str, Array]]:
    """Each key and its matrix (2 dimensions) or vector (1), in the file's order."""
    with path.open("rb") as file:
        while (head := file.read(1024)).strip():
            key = head.split(None, 1)[0]
            offset = file.seek(file.tell() - len(head) + head.index(key) + len(key) + 1)
            name = key.decode(errors="replace")
            yield name, read_entry(name, f"{path}:{offset}", dimensions)
            file.seek(_survey(file).end)
