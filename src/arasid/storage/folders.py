"""Trained things on disk: JSON plus named arrays, and never a pickle."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np

from arasid.errors import ArasidError, require
from arasid.storage.compat.model_format_1 import from_format_1
from arasid.storage.compat.model_format_2 import from_format_2
from arasid.storage.names import NAMES, decode, encode, stored, subclass_named
from arasid.util.arrays import Array
from arasid.util.files import atomic_file, read_text

FORMAT = 3
DESCRIPTION = "model.json"
ARRAYS = "arrays.npz"
HALVES_ABOVE, BYTES_ABOVE = 20_000, 1_000_000

T = TypeVar("T")


@stored("description", "format kind digest content")
@dataclass(frozen=True)
class Description:
    format: int
    kind: str
    digest: str
    content: dict  # type: ignore[type-arg]
    """The thing's fields, with the name of each array in its place."""


def _encode(thing: object, compact: bool) -> tuple[Description, dict[str, Any]]:
    arrays: dict[str, Any] = {}

    def put_aside(value: Array | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if compact and value.dtype == np.float32 and value.size > BYTES_ABOVE:
            steps = np.abs(value).max(axis=-1, keepdims=True) / 127 + 1e-30
            return [put_aside(np.rint(value / steps).astype(np.int8)), put_aside(steps)]
        if compact and value.dtype == np.float32 and value.size > HALVES_ABOVE:
            value = value.astype(np.float16)
        # Named by content, so that an array that several parts share is stored once.
        name = hashlib.sha256(f"{value.shape}{value.dtype}".encode() + value.tobytes()).hexdigest()[:12]
        arrays[name] = value
        return name

    content = encode(thing, type(thing), put_aside)
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
    return Description(FORMAT, NAMES[type(thing)].kind, digest, content), arrays


def digest_of(thing: object) -> str:
    return _encode(thing, False)[0].digest


def save(folder: Path, thing: object, *, compact: bool = False) -> None:
    """Writes `thing` into `folder`. `compact` rounds big arrays to 16 or 8 bits, for models that ship."""
    description, arrays = _encode(thing, compact)
    with atomic_file(folder / ARRAYS, durable=True) as partial:
        np.savez(partial, **arrays)
    with atomic_file(folder / DESCRIPTION, durable=True) as partial:
        partial.write_text(json.dumps(encode(description, Description), indent=1) + "\n", encoding="utf-8")


def read_description(folder: Path) -> Description:
    """In today's format, whichever it was written in."""
    require((folder / DESCRIPTION).is_file(), f"{folder} is not a model folder: it has no {DESCRIPTION}")
    return _described(folder, read_text(folder / DESCRIPTION))


@lru_cache(maxsize=8)  # every answer asks whether the model has changed
def _described(folder: Path, text: str) -> Description:
    try:
        fields = msgspec.json.decode(text, type=dict)
        require(fields.get("format", 0) <= FORMAT, f"{folder} was made by a newer arasid; upgrade to read it")
        found = decode(fields, Description)
        if found.format < FORMAT:
            kind, content = (
                from_format_1(found.kind, found.content) if found.format < 2 else (found.kind, found.content)
            )
            content = from_format_2(kind, content)
            return Description(FORMAT, kind, found.digest, content)
        return found
    except (msgspec.DecodeError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise ArasidError(f"{folder / DESCRIPTION} is damaged: {error}") from None
    except KeyError as key:
        raise ArasidError(f"{folder / DESCRIPTION} is damaged: it lacks the key {key}") from None


def holds(folder: Path, kind: type) -> bool:
    return subclass_named(kind, read_description(folder).kind) is not None


def _decoded(folder: Path, content: object, hint: Any) -> Any:
    try:
        with (folder / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            read = cache(arrays.__getitem__)

            def fetch(_: type, name: str | list[str]) -> Array:
                if isinstance(name, list):
                    return read(name[0]) * read(name[1])
                array = read(name)
                return array.astype(np.float32) if array.dtype == np.float16 else array

            return decode(content, hint, fetch)
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # zipfile and numpy raise a dozen types for a damaged archive
        raise ArasidError(f"the model in {folder} is damaged: {error}") from None


def load(folder: Path, kind: type[T]) -> T:
    """The `kind`, or subclass of it, that `folder` holds."""
    description = read_description(folder)
    found, wanted = subclass_named(kind, description.kind), NAMES[kind].kind if kind in NAMES else kind.__name__.lower()
    require(found, f"{folder} holds a model of the kind {description.kind!r}, not {wanted!r}")
    return _decoded(folder, description.content, found)


def load_field(folder: Path, kind: type, field: str) -> Any:
    """One field of a shipped `kind`, without reading the other fields' arrays."""
    return _decoded(folder, read_description(folder).content[NAMES[kind].keys[field]], get_type_hints(kind)[field])
