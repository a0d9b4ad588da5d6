"""The files under a home's cache/: arrays made from recordings, each of which says which ones."""

import hashlib
import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from arasid.home.store.manifest import ID, Take
from arasid.home.store.reading import StoreReader
from arasid.util.arrays import Array
from arasid.util.files import atomic_file, delete, make_private, private_folder

MADE_FROM = "made from takes"
SEAL_BYTES = 32


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode(errors="replace") + content).digest()


def write_derived(path: Path, arrays: dict[str, Array], takes: Collection[str]) -> None:
    """An .npz file and then a checksum of its name and content, since a zip's own do not cover its directory."""
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, **{MADE_FROM: np.array(sorted(takes), "S32")})  # type: ignore[arg-type]
    with atomic_file(path) as partial:
        partial.write_bytes(buffer.getvalue() + _seal(path, buffer.getvalue()))
        make_private(partial)


def read_derived(path: Path) -> tuple[dict[str, Array], set[str]] | None:
    """The arrays and the ids of their takes; None for a file that is missing, damaged or of format 1."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    if _seal(path, content[:-SEAL_BYTES]) != content[-SEAL_BYTES:]:
        return None
    arrays = dict(np.load(io.BytesIO(content[:-SEAL_BYTES]), allow_pickle=False))
    takes = arrays.pop(MADE_FROM)
    return arrays, set(takes.astype(str).tolist())


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def cached(
    store: StoreReader,
    takes: Sequence[Take],
    kind: str,
    maker: str,
    make: Callable[[], dict[str, Array]],
    setting: object = "",
) -> dict[str, Array]:
    """Arrays made from these takes, and erased with any of them.

    `maker` stands for the model and the code, and `setting` for whatever else the arrays depend on. The first take
    keeps one file of each kind, and none from another maker.
    """
    ids, mark = [take.id for take in takes], _digest(maker)
    path = store.path / "cache" / ids[0] / f"{kind}-{mark}{_digest(setting, ids)}.npz"
    if found := read_derived(path):
        return found[0]
    arrays = make()
    with suppress(OSError), store.locked():  # a home that is read-only or full still answers
        if all(map(store.holds, ids)):
            for other in private_folder(path.parent).glob("*.npz"):
                if other.name.startswith(f"{kind}-") or mark not in other.name:
                    delete(other)
            write_derived(path, arrays, ids)
    return arrays


def derived_from(cache: Path, takes: set[str]) -> Iterator[Path]:
    """Whatever under `cache` was, or may have been, made from any of these takes."""
    for folder in cache.glob("*/") if takes else ():
        if folder.name in takes:
            yield folder
        elif ID.fullmatch(folder.name):
            yield from (path for path in folder.iterdir() if not (found := read_derived(path)) or found[1] & takes)
