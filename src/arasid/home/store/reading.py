"""Reading a home: its list, and those of its takes that are whole.

Whatever needs numpy is imported where it is used, since `arasid list` would take twice as long with it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from arasid.errors import ArasidError, require
from arasid.home.store.journal import Journal
from arasid.home.store.manifest import (
    Manifest,
    ModelChoice,
    Person,
    Take,
    TakeRecord,
    checksum,
    read_manifest,
    read_record,
)
from arasid.home.store.takes import (
    REPAIR,
    FaultyTakeError,
    audio_name,
    decoded,
    fault_message,
    record_name,
    stored_ids,
    subject,
    verified,
)
from arasid.util.files import (
    PRIVATE_FILE,
    make_private,
)

if TYPE_CHECKING:
    from arasid.util.arrays import Array

log = logging.getLogger(__name__)

MANIFEST, CHOICE, LOCK = "home.json", "model-choice.json", ".lock"
LOST_NETWORK = f"the home's segmentation network is missing or damaged, and is not used; {REPAIR}"
SAMPLE_BYTES, LONGEST_HEADER_BYTES = 4, 256


class LostTakeError(ArasidError):
    """A take proved faulty as it was read. The same request can go on without it."""


class DamagedListError(ArasidError):
    """`home.json` is missing or cannot be understood."""


def network_name(digest: str) -> Path:
    """Relative to the home."""
    return Path("networks", f"{digest}.onnx")


class StoreReader:
    """Takes the lock only to finish a change that a killed command had committed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock, self._journal = FileLock(path / LOCK, mode=PRIVATE_FILE), Journal(path, MANIFEST)
        self._warned: set[str] = set()
        self._faults: dict[Take, tuple[int, str]] = {}

    def _locate(self, name: str | Path) -> Path:
        return self._journal.locate(name, staged=self._lock.is_locked)

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("warning: %s", message)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the lock, with no change left half made."""
        with self._lock:
            make_private(self.path / LOCK)
            self._journal.finish()
            yield

    def read(self) -> Manifest:
        """Everything that is listed. A home that does not exist yet is an empty one."""
        if self._journal.pending:
            with suppress(OSError), self.locked():  # a read-only home is read as it will be
                pass
        path = self._journal.locate(MANIFEST, staged=False)
        remedy = f"the recordings in audio/ are untouched; {REPAIR}"
        if not path.exists():
            require(self.path.is_dir() or not self.path.exists(), f"{self.path} is a file, and a home is a folder")
            if ((self.path / CHOICE).exists() or stored_ids(self.path, ".wav")) and not path.exists():
                raise DamagedListError(f"{path} is missing; {remedy}")
            return Manifest()
        try:
            return read_manifest(path)
        except FileNotFoundError:  # it was moved into place meanwhile
            return self.read()
        except PermissionError:
            left_by_sudo = path.stat().st_uid == 0 != self.path.stat().st_uid
            require(not left_by_sudo, f"{path} belongs to root, and not to the home's owner; as root, {REPAIR}")
            raise
        except ValueError as error:
            raise DamagedListError(f"{path} is damaged ({error}); {remedy}") from None

    def recorded_choice(self) -> ModelChoice | None:
        """The model that was last chosen, whatever `home.json` says now."""
        return read_record(self._locate(CHOICE), ModelChoice)

    def _changed_at(self, take: Take) -> int:
        with suppress(OSError):
            return self._locate(audio_name(take.id)).stat().st_ctime_ns
        return 0

    def _audio(self, take: Take, *, thorough: bool = True) -> bytes:
        try:
            return verified(self._locate(audio_name(take.id)), take, thorough=thorough)
        except FaultyTakeError as error:
            self._faults[take] = self._changed_at(take), str(error)
            raise

    def fault(self, take: Take, *, thorough: bool) -> str:
        """What is wrong with a take's audio, or nothing. A fault that was found stands until the file changes."""
        if take in self._faults and self._faults[take][0] == self._changed_at(take):
            return self._faults[take][1]
        try:
            self._audio(take, thorough=thorough)
        except FaultyTakeError as error:
            return str(error)
        return ""

    def _omissions(self, manifest: Manifest) -> Iterator[str]:
        """Signs that `home.json` is an older copy."""
        for name in sorted(stored_ids(self.path, ".json") - set(manifest.entries)):
            if record := read_record(self.path / record_name(name), TakeRecord):
                message = f"{subject(record.entry)} is not listed in {MANIFEST}; {REPAIR}"
                if message not in self._warned and not self.fault(record.entry.take, thorough=True):
                    yield message
        if self.recorded_choice() not in (None, manifest.choice):
            yield f"{MANIFEST} does not name the model that was last chosen; {REPAIR}"

    def usable(self, *, thorough: bool = False) -> Manifest:
        """The manifest less its faulty takes, with one warning for each. Only `thorough` reads all the audio."""
        while True:
            manifest = self.read()
            faults = {entry: self.fault(entry.take, thorough=thorough) for entry in manifest.entries.values()}
            warnings = [*(fault_message(*pair) for pair in faults.items() if pair[1]), *self._omissions(manifest)]
            if not warnings or self.read() == manifest:  # otherwise another process changed the home meanwhile
                for warning in warnings:
                    self._warn(warning)
                return manifest.listing(entry for entry, fault in faults.items() if not fault)

    def holds(self, take_id: str) -> bool:
        """Whether there is an audio file for it. To the holder of the lock, a staged one counts."""
        return self._locate(audio_name(take_id)).exists()

    def samples(self, name: str, take: Take) -> "Array":
        """At 16 kHz. If the take fails its checksum this raises, and `usable` then leaves it out."""
        try:
            return decoded(self._audio(take))
        except FaultyTakeError as error:
            raise LostTakeError(f"a recording of {name} {error}; {REPAIR}") from None

    def recordings(self, person: Person) -> list["Array"]:
        """The `samples` of each take that the person is enrolled from."""
        return [self.samples(person.name, take) for take in person.takes]

    def recordings_of_length(self, person: Person, count: int) -> Iterator["Array"]:
        """Those that may be `count` samples long, by their files' sizes. The rest are not read."""
        for take in person.takes:
            if 0 <= self._locate(audio_name(take.id)).stat().st_size - SAMPLE_BYTES * count <= LONGEST_HEADER_BYTES:
                yield self.samples(person.name, take)

    def model_folder(self, manifest: Manifest) -> Path:
        """Of the home's own copy of a model."""
        from arasid.storage.folders import DESCRIPTION

        return self._locate(Path("models", manifest.model, DESCRIPTION)).parent

    def network(self, manifest: Manifest, *, warn: bool = True) -> bytes | None:
        """The segmentation network's file. None if the home has none, or if it is missing or damaged."""
        if not manifest.segmentation:
            return None
        with suppress(OSError):
            content = self._locate(network_name(manifest.segmentation)).read_bytes()
            if checksum(content) == manifest.segmentation:
                return content
        if warn:
            self._warn(LOST_NETWORK)
        return None
