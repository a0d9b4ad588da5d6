"""A home on disk. Audio is the record and models are a cache; docs/formats.md lists the files.

Every change is one commit of the journal, and audio is deleted only where a change names it. Whatever needs numpy
is imported where it is used, since `arasid list` would take twice as long with it.
"""

import hashlib
import json
import logging
import os
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from filelock import FileLock

from arasid.errors import ArasidError, describe, require
from arasid.home.store.journal import Journal
from arasid.home.store.manifest import (
    ID,
    Entry,
    Manifest,
    ModelChoice,
    Person,
    Role,
    Take,
    TakeRecord,
    checksum,
    file_content,
    read_manifest,
    read_record,
)
from arasid.home.store.takes import (
    REPAIR,
    FaultyTakeError,
    audio_name,
    decoded,
    fault_message,
    read_records,
    record_name,
    stored_ids,
    subject,
    verified,
)
from arasid.util.files import (
    PRIVATE_FILE,
    PRIVATE_FOLDER,
    delete,
    disk_is_full,
    make_private,
    partial_files,
    private_folder,
)

if TYPE_CHECKING:
    from arasid.util.arrays import Array

log = logging.getLogger(__name__)

MANIFEST, CHOICE, LOCK = "home.json", "model-choice.json", ".lock"
LOST_NETWORK = f"the home's segmentation network is missing or damaged, and is not used; {REPAIR}"


class DamagedListError(ArasidError):
    """`home.json` is missing or cannot be understood."""


class UnfinishedError(ArasidError):
    """Part of a change is made. The text says which, and what finishes it."""


def home_folder(path: str | Path | None) -> Path:
    """The folder that was named, or else the user's usual one."""
    return Path(path or os.environ.get("ARASID_HOME") or platformdirs.user_data_path("arasid")).expanduser()


def cache_key(model_digest: str, people: Sequence[Person]) -> str:
    """Changes with the model, and with any of these people's takes."""
    takes = [[take.id for take in person.takes] for person in people]
    return hashlib.sha256(json.dumps([model_digest, takes]).encode()).hexdigest()[:32]


def _network_name(digest: str) -> Path:
    return Path("networks", f"{digest}.onnx")


class Store:
    """Reading takes no lock. Whatever adds or commits does so inside `changing`."""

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

    def recordings(self, person: Person) -> list["Array"]:
        """Each take's samples at 16 kHz. One that fails its checksum raises, and `usable` then leaves it out."""
        try:
            return [decoded(self._audio(take)) for take in person.takes]
        except FaultyTakeError as error:
            raise ArasidError(f"a recording of {person.name} {error}; {REPAIR}") from None

    def model_folder(self, manifest: Manifest) -> Path:
        """Of the home's own copy of a model."""
        from arasid.storage.folders import DESCRIPTION

        return self._locate(Path("models", manifest.model, DESCRIPTION)).parent

    def network(self, manifest: Manifest, *, warn: bool = True) -> bytes | None:
        """The segmentation network's file. None if the home has none, or if it is missing or damaged."""
        if not manifest.segmentation:
            return None
        with suppress(OSError):
            content = self._locate(_network_name(manifest.segmentation)).read_bytes()
            if checksum(content) == manifest.segmentation:
                return content
        if warn:
            self._warn(LOST_NETWORK)
        return None

    @contextmanager
    def changing(self, *, verify: bool = True) -> Iterator[Manifest]:
        """Holds the lock, makes the home if need be, and yields its whole takes. What is not committed is dropped."""
        self.read()
        self.path.mkdir(mode=PRIVATE_FOLDER, parents=True, exist_ok=True)
        others = [
            path.name for path in self.path.iterdir() if not path.name.startswith(".") and path.name != "lost+found"
        ]
        require(
            not others or (self.path / MANIFEST).exists(),
            f"{self.path} holds other files and is not a home; choose a new or empty folder",
        )
        with self.staging():
            if not (self.path / MANIFEST).exists():
                self.path.chmod(PRIVATE_FOLDER)
                self.write(Manifest())
            yield self.usable(thorough=True) if verify else self.read()

    @contextmanager
    def staging(self) -> Iterator[None]:
        """`changing`, for a home whose list may be unreadable."""
        with self.locked():
            self._journal.discard()
            try:
                yield
            finally:
                with suppress(OSError):  # leftovers harm nothing, and the next change tries again
                    self._journal.discard()
                    self._tidy()

    def _tidy(self) -> None:
        for folder in self.path.glob("cache/*/"):
            if ID.fullmatch(folder.name) and not self._locate(audio_name(folder.name)).exists():
                delete(folder)
        for path in [*partial_files(self.path / "cache"), *partial_files(self.path / "audio")]:
            path.unlink()
        for path in partial_files(self.path):
            if path.name.endswith(MANIFEST):  # format 1 wrote these, and they hold names
                path.unlink()

    def add_take(self, samples: "Array", speech_seconds: float, source: str = "") -> Take:
        """Stages 16 kHz samples, which the commit keeps if its manifest lists them. `source` is their file."""
        from arasid.audio.files import encode_audio

        content, now = encode_audio(samples, subtype="FLOAT"), datetime.now().astimezone().isoformat("T", "seconds")
        name = "".join(letter if letter.isprintable() else "?" for letter in Path(source).name)
        take = Take(uuid.uuid4().hex, round(speech_seconds, 2), checksum(content), now, name)
        self._journal.add(audio_name(take.id), content)
        return take

    def add_model(self, model: object) -> str:
        """Stages a copy of a model, and returns the value for `Manifest.model`."""
        from arasid.storage import folders

        folder = self._journal.new_folder(Path("models", uuid.uuid4().hex))
        folders.save(folder, model)
        return folder.name

    def add_network(self, content: bytes) -> str:
        """Stages an ONNX file, and returns the value for `Manifest.segmentation`. Committing "" there drops it."""
        self._journal.add(_network_name(digest := checksum(content)), content)
        return digest

    def takes_of(self, name: str | None = None, role: Role | None = None) -> list[Entry]:
        """The stored takes of a person, a role or both: faulty ones too, and those that `home.json` omits."""
        listed, found = self.read().entries, []
        recorded = {take_id: record.entry for take_id, record in read_records(self.path).items()}
        for take_id, entry in (listed | recorded | listed).items():
            accounts = entry, recorded.get(take_id, entry)
            wanted = {name in (None, account.name) and role in (None, account.role) for account in accounts}
            require(len(wanted) == 1, f"{MANIFEST} and its record differ on {subject(accounts[1])}; {REPAIR}")
            found += [entry] if True in wanted else []
        return found

    def commit(self, manifest: Manifest, *, erase: Collection[Entry] = ()) -> None:
        """Makes `manifest` the home's, and erases the takes in `erase`, their records and all that was made from them.

        Only this and `erase` delete a take: one that is merely left out of `manifest` stays listed.
        """
        from arasid.home.store.derived import derived_from

        before, given, erased = self.read(), manifest.entries, {entry.take.id for entry in erase}
        entries = [entry for take_id, entry in (given | before.entries | given).items() if take_id not in erased]
        doomed = [name(take_id) for take_id in erased for name in (audio_name, record_name)]
        doomed += [path.relative_to(self.path) for path in derived_from(self.path / "cache", erased)]
        if before.model not in ("", manifest.model):
            doomed.append(Path("models", before.model))
        if before.segmentation not in ("", manifest.segmentation):
            doomed.append(_network_name(before.segmentation))
        self.write(manifest.listing(entries), doomed, new_choice=manifest.choice != before.choice)

    def erase(self, entries: Collection[Entry]) -> None:
        """Commits the erasure of these takes. On a full disk their audio goes first, to make room for the commit."""
        from arasid.home.store.derived import derived_from

        try:
            self.commit(self.read(), erase=entries)
            return
        except OSError as error:
            if not disk_is_full(error):
                raise
        self._journal.discard()
        ids = {entry.take.id for entry in entries}
        for path in [*derived_from(self.path / "cache", ids), *(self.path / audio_name(own) for own in ids)]:
            delete(path)
        try:
            self.commit(self.read(), erase=entries)
        except OSError as error:
            state = f"the audio and its models are erased, but the name is still in {self.path}"
            raise UnfinishedError(f"{state} ({error.strerror}); free some room, and run this again") from None

    def stage_records(self, entries: Iterable[Entry]) -> list[Entry]:
        """Gives each take the checksum and the record that it lacks, which is all that migrates a home of format 1."""
        records, completed = read_records(self.path), []
        number = max((record.number for record in records.values()), default=0)
        for entry in entries:
            take = entry.take
            if not take.sha256:
                with suppress(FaultyTakeError):
                    entry = replace(entry, take=replace(take, sha256=checksum(self._audio(take))))
            if (take.id not in records or entry.take != take) and self._locate(audio_name(take.id)).exists():
                self._journal.add(record_name(take.id), file_content(TakeRecord(number := number + 1, entry)))
            completed.append(entry)
        return completed

    def write(self, manifest: Manifest, erase: Sequence[Path] = (), *, new_choice: bool = False) -> None:
        """Commits just this list, with its takes' records. Only a repair needs this in place of `commit`."""
        entries = self.stage_records(manifest.entries.values())
        for path in self._journal.new_folder("audio").glob("*.wav"):
            if path.stem not in manifest.entries:
                path.unlink()
        if manifest.preset and (new_choice or not self.recorded_choice()):
            self._journal.add(CHOICE, file_content(manifest.choice))
        self._journal.add(MANIFEST, file_content(manifest.listing(entries)))
        self._journal.commit(erase)
        try:
            self._journal.finish()
        except OSError as error:
            message = f"the change is recorded but not finished ({describe(error)}); the next command will finish it"
            raise UnfinishedError(message) from None

    def cached(
        self, people: Sequence[Person], kind: str, key: str, make: Callable[[], dict[str, "Array"]]
    ) -> dict[str, "Array"]:
        """Arrays made from these people's takes, and erased with any of them. The last keeps one file of each kind."""
        from arasid.home.store.derived import read_derived, write_derived

        path = self.path / "cache" / people[-1].takes[0].id / f"{kind}-{key}.npz"
        if found := read_derived(path):
            return found[0]
        arrays, takes = make(), {take.id for person in people for take in person.takes}
        with suppress(OSError), self.locked():  # a home that is read-only or full still answers
            if all(self._locate(audio_name(take_id)).exists() for take_id in takes):
                for stale in private_folder(path.parent).glob(f"{kind}-*"):
                    delete(stale)
                write_derived(path, arrays, takes)
        return arrays
