"""Changing a home on disk. Audio is the record and models are a cache; docs/formats.md lists the files.

Every change is one commit of the journal, and audio is deleted only where a change names it. As in `reading`, whatever
needs numpy is imported where it is used.
"""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from arasid.errors import ArasidError, describe, require
from arasid.home.store.manifest import (
    ID,
    Entry,
    Manifest,
    Origin,
    Role,
    Take,
    TakeRecord,
    checksum,
    file_content,
)
from arasid.home.store.reading import CHOICE, MANIFEST, StoreReader, network_name
from arasid.home.store.takes import (
    REPAIR,
    FaultyTakeError,
    audio_name,
    read_records,
    record_name,
    subject,
)
from arasid.util.files import (
    PRIVATE_FOLDER,
    delete,
    disk_is_full,
    partial_files,
)

if TYPE_CHECKING:
    from arasid.util.arrays import Array


class UnfinishedError(ArasidError):
    """Part of a change is made. The text says which, and what finishes it."""


def home_folder(path: str | Path | None) -> Path:
    """The folder that was named, or else the user's usual one."""
    return Path(path or os.environ.get("ARASID_HOME") or platformdirs.user_data_path("arasid")).expanduser()


class Store(StoreReader):
    """Whatever adds or commits does so inside `changing`."""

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
            if ID.fullmatch(folder.name) and not self.holds(folder.name):
                delete(folder)
        for path in [*partial_files(self.path / "cache"), *partial_files(self.path / "audio")]:
            path.unlink()
        for path in partial_files(self.path):
            if path.name.endswith(MANIFEST):  # format 1 wrote these, and they hold names
                path.unlink()

    def add_take(self, samples: "Array", speech_seconds: float, source: str = "", origin: Origin | None = None) -> Take:
        """Stages 16 kHz samples, which the commit keeps if its manifest lists them. `source` is their file."""
        from arasid.audio.files import encode_audio

        content, now = encode_audio(samples, subtype="FLOAT"), datetime.now().astimezone().isoformat("T", "seconds")
        name = "".join(letter if letter.isprintable() else "?" for letter in Path(source).name)
        take = Take(uuid.uuid4().hex, round(speech_seconds, 2), checksum(content), now, name, origin)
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
        self._journal.add(network_name(digest := checksum(content)), content)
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

        Only this and `erase` delete a take: one that is merely left out of `manifest` stays listed. Where it gives a
        take another person, name or role, the take's record is written again and its audio is not.
        """
        from arasid.home.store.derived import derived_from

        before, given, erased = self.read(), manifest.entries, {entry.take.id for entry in erase}
        entries = [entry for take_id, entry in (given | before.entries | given).items() if take_id not in erased]
        doomed = [name(take_id) for take_id in erased for name in (audio_name, record_name)]
        doomed += [path.relative_to(self.path) for path in derived_from(self.path / "cache", erased)]
        if before.model not in ("", manifest.model):
            doomed.append(Path("models", before.model))
        if before.segmentation not in ("", manifest.segmentation):
            doomed.append(network_name(before.segmentation))
        after, listed = manifest.listing(entries), before.entries
        amended = {take_id for take_id, entry in after.entries.items() if listed.get(take_id, entry) != entry}
        self.write(after, doomed, amended=amended, new_choice=manifest.choice != before.choice)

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

    def stage_records(self, entries: Iterable[Entry], amended: Collection[str] = ()) -> list[Entry]:
        """Gives each take the checksum and the record that it lacks. Only the `amended` takes' records are replaced."""
        records, completed = read_records(self.path), []
        numbers = count(1 + max((record.number for record in records.values()), default=0))
        for entry in entries:
            take, old = entry.take, records.get(entry.take.id)
            if not take.sha256:
                with suppress(FaultyTakeError):
                    entry = replace(entry, take=replace(take, sha256=checksum(self._audio(take))))
            if (take.id in amended and old.entry != entry) if old else self.holds(take.id):
                record = TakeRecord(old.number if old else next(numbers), entry)
                self._journal.add(record_name(take.id), file_content(record))
            completed.append(entry)
        return completed

    def write(
        self, manifest: Manifest, erase: Sequence[Path] = (), *, amended: Collection[str] = (), new_choice: bool = False
    ) -> None:
        """Commits just this list, with its takes' records. Only a repair needs this in place of `commit`."""
        entries = self.stage_records(manifest.entries.values(), amended)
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
