"""A home on disk. Audio is the record and models are a cache; replacing `home.json` is the only commit.

home.json     the format version, the model, and which files are whose
audio/        enrolment and calibration recordings
models/       a copy of the user's own model, if there is one
cache/        voices, their likeness and the room adjustment, named by the model and the audio that they came from
events.jsonl  what `listen` heard
"""

import hashlib
import json
import re
import shutil
import uuid
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock

from arasid import storage
from arasid.arrays import Array
from arasid.audio.files import encode_audio, read_audio
from arasid.errors import ArasidError, require
from arasid.files import PARTIAL, PRIVATE_FILE, PRIVATE_FOLDER, atomic_file, sync

FORMAT = 1
MANIFEST = "home.json"
LOCK = ".lock"
OWN_NAME = re.compile(r"[0-9a-f]{32}(\.wav|\.npz)?")


@dataclass(frozen=True)
class Take:
    id: str
    speech_seconds: float

    def __post_init__(self) -> None:
        if not OWN_NAME.fullmatch(self.id):
            raise ValueError(f"{self.id!r} is not a recording's id")


@dataclass(frozen=True)
class Person:
    name: str
    takes: tuple[Take, ...]

    @property
    def speech_seconds(self) -> float:
        return sum(take.speech_seconds for take in self.takes)


@dataclass(frozen=True)
class Manifest:
    format: int = FORMAT
    preset: str = ""
    """Empty until the first enrolment."""
    model: str = ""
    """A folder under models/, or empty for the preset's own."""
    model_source: str = ""
    members: tuple[Person, ...] = ()
    """The one who enrolled last comes last."""
    calibration: tuple[Person, ...] = ()
    """Labelled recordings from the real room, guests' too."""

    def member(self, name: str) -> Person | None:
        return next((person for person in self.members if person.name == name), None)


def cache_key(model_digest: str, people: Sequence[Person]) -> str:
    takes = [[take.id for take in person.takes] for person in people]
    return hashlib.sha256(json.dumps([model_digest, takes]).encode()).hexdigest()[:32]


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / LOCK, mode=PRIVATE_FILE)

    def read(self) -> Manifest:
        """A home that does not exist yet is an empty one."""
        path = self.path / MANIFEST
        if not path.exists():
            require(self.path.is_dir() or not self.path.exists(), f"{self.path} is a file, and a home is a folder")
            return Manifest()
        try:
            fields = msgspec.json.decode(path.read_bytes(), type=dict)
            require(fields["format"] <= FORMAT, f"{self.path} was made by a newer arasid; upgrade to open it")
            return msgspec.convert(fields, Manifest)
        except (msgspec.DecodeError, KeyError, TypeError) as error:
            raise ArasidError(f"{path} is damaged ({error}); the recordings in audio/ are untouched") from None

    def folder(self, name: str) -> Path:
        (self.path / name).mkdir(mode=PRIVATE_FOLDER, exist_ok=True)
        return self.path / name

    @staticmethod
    @contextmanager
    def _private_file(path: Path) -> Iterator[Path]:
        with atomic_file(path, durable=True) as partial:
            partial.touch(mode=PRIVATE_FILE)
            yield partial

    @contextmanager
    def changing(self) -> Iterator[Manifest]:
        """Holds the lock, makes the home if need be, and afterwards deletes whatever no longer belongs to it."""
        self.path.mkdir(mode=PRIVATE_FOLDER, parents=True, exist_ok=True)
        others = [
            path.name for path in self.path.iterdir() if not path.name.startswith(".") and path.name != "lost+found"
        ]
        require(
            MANIFEST in others or not others,
            f"{self.path} holds other files and is not a home; choose a new or empty folder",
        )
        with self._lock:
            if not (self.path / MANIFEST).exists():
                self.path.chmod(PRIVATE_FOLDER)
                self.commit(Manifest())
            manifest = self.read()
            try:
                yield manifest
            finally:
                self._sweep(self.read())

    def commit(self, manifest: Manifest) -> None:
        with self._private_file(self.path / MANIFEST) as partial:
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def _sweep(self, manifest: Manifest) -> None:
        takes = {take.id for person in manifest.members + manifest.calibration for take in person.takes}
        for path in [*self.path.glob("audio/*"), *self.path.glob("cache/*/"), *self.path.glob("models/*")]:
            if OWN_NAME.fullmatch(path.name) and path.stem not in {*takes, manifest.model}:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in self.path.rglob(f"{PARTIAL}*"):
            path.unlink()

    def add_take(self, samples: Array, speech_seconds: float) -> Take:
        take = Take(uuid.uuid4().hex, round(speech_seconds, 2))
        with self._private_file(self.folder("audio") / f"{take.id}.wav") as partial:
            partial.write_bytes(encode_audio(samples, subtype="FLOAT"))
        return take

    def recordings(self, person: Person) -> list[Array]:
        return [read_audio(self.path / "audio" / f"{take.id}.wav") for take in person.takes]

    def add_model(self, model: object) -> str:
        folder = self.folder("models") / uuid.uuid4().hex
        folder.mkdir(mode=PRIVATE_FOLDER)
        storage.save(folder, model)
        for path in folder.iterdir():
            path.chmod(PRIVATE_FILE)
        sync(folder.parent)
        return folder.name

    def cached(self, owner: Take, kind: str, key: str, make: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """Arrays derived from audio. They are kept under `owner`, a recording of theirs, and are erased with it."""
        path = self.path / "cache" / owner.id / f"{kind}-{key}.npz"
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path, allow_pickle=False) as file:
            return dict(file)
        arrays = make()
        with suppress(OSError), self._lock:  # a home that is read-only or full still answers
            if (self.path / "audio" / f"{owner.id}.wav").exists():
                self.folder("cache")
                for stale in self.folder(f"cache/{owner.id}").glob(f"{kind}-*"):
                    stale.unlink()
                with self._private_file(path) as partial:
                    np.savez(partial, **arrays)  # type: ignore[arg-type]
        return arrays
