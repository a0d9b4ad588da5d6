"""Trained things on disk: a dataclass becomes JSON plus named arrays, and never a pickle."""

import hashlib
import json
import zipfile
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from arasid.arrays import Array
from arasid.errors import ArasidError, require
from arasid.files import atomic_file, read_text

FORMAT = 1
DESCRIPTION = "model.json"
ARRAYS = "arrays.npz"
HALVES_ABOVE, BYTES_ABOVE = 20_000, 1_000_000

T = TypeVar("T")


def _encode(thing: object, compact: bool) -> tuple[dict[str, Any], dict[str, Any]]:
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

    content = msgspec.to_builtins(thing, enc_hook=put_aside)
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
    return {"format": FORMAT, "kind": type(thing).__name__, "digest": digest, "content": content}, arrays


def digest_of(thing: object) -> str:
    return _encode(thing, False)[0]["digest"]


def save(folder: Path, thing: object, *, compact: bool = False) -> None:
    """Writes `thing` into `folder`. `compact` rounds big arrays to 16 or 8 bits, for models that ship."""
    description, arrays = _encode(thing, compact)
    with atomic_file(folder / ARRAYS, durable=True) as partial:
        np.savez(partial, **arrays)
    with atomic_file(folder / DESCRIPTION, durable=True) as partial:
        partial.write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")


def read_description(folder: Path) -> dict[str, Any]:
    require((folder / DESCRIPTION).is_file(), f"{folder} is not a model folder: it has no {DESCRIPTION}")
    try:
        description = json.loads(read_text(folder / DESCRIPTION))
        require(description["format"] <= FORMAT, f"{folder} was made by a newer arasid; upgrade to read it")
        return {key: description[key] for key in ("kind", "digest", "content")}
    except (ValueError, KeyError, TypeError) as error:
        raise ArasidError(f"{folder / DESCRIPTION} is damaged: {error}") from None


def load(folder: Path, kind: type[T]) -> T:
    description = read_description(folder)
    require(description["kind"] == kind.__name__, f"{folder} holds a {description['kind']}, not a {kind.__name__}")
    try:
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            read = cache(arrays.__getitem__)

            def fetch(_: type, name: str | list[str]) -> Array:
                if isinstance(name, list):
                    return read(name[0]) * read(name[1])
                array = read(name)
                return array.astype(np.float32) if array.dtype == np.float16 else array

            return msgspec.convert(description["content"], kind, dec_hook=fetch)
    except (msgspec.ValidationError, zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise ArasidError(f"the model in {folder} is damaged: {error}") from None
