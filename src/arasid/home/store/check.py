"""`arasid check`: compares a home's list, its records and its audio, and rebuilds the list. It deletes nothing."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from arasid.errors import ArasidError, describe, require
from arasid.home.store.folder import Store
from arasid.home.store.manifest import Entry, Manifest, ModelChoice, TakeRecord
from arasid.home.store.reading import CHOICE, LOST_NETWORK, MANIFEST, DamagedListError
from arasid.home.store.takes import REPAIR, audio_name, fault_message, read_records, stored_ids, subject
from arasid.util.files import make_private


@dataclass(frozen=True)
class CheckReport:
    """A home is in order when `problems` is empty."""

    whole: int
    """The number of listed takes whose audio is as it was written."""
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Survey:
    """Everything on disk. Where a take has a whole record, that is believed over the list."""

    listed: Manifest | None
    damage: str
    """Why there is no `listed`."""
    choice: ModelChoice | None
    records: dict[str, TakeRecord]
    faults: dict[Entry, str]
    """For every known take; empty for a whole one."""
    nameless: list[str]
    """Audio that is neither listed nor recorded."""

    @staticmethod
    def of(store: Store) -> "Survey":
        """Reads all the audio."""
        try:
            listed, damage = store.read(), ""
        except DamagedListError as error:
            listed, damage = None, str(error)
        records = read_records(store.path)
        entries = (listed.entries if listed else {}) | {take_id: record.entry for take_id, record in records.items()}
        faults = {entry: store.fault(entry.take, thorough=True) for entry in entries.values()}
        nameless = sorted(stored_ids(store.path, ".wav") - set(entries))
        return Survey(listed, damage, store.recorded_choice(), records, faults, nameless)

    @property
    def entries(self) -> dict[str, Entry]:
        """As the list has them."""
        return self.listed.entries if self.listed else {}

    @property
    def is_format_1(self) -> bool:
        """Nothing has been recorded beside the list."""
        return not self.choice and not self.records and not any(e.take.sha256 for e in self.entries.values())

    def rebuilt(self) -> Manifest:
        """The whole takes, under the model that was last chosen."""
        whole = [entry for entry, fault in self.faults.items() if not fault]
        choice = self.choice or (self.listed.choice if self.listed else ModelChoice("builtin" if whole else ""))
        return Manifest(**vars(choice)).listing(whole)

    def disagreements(self) -> Iterator[tuple[str, str]]:
        """Each thing that a repair mends: the problem, and what the repair does."""
        if not self.listed:
            yield self.damage, f"{MANIFEST} is rebuilt from the records beside the takes"
        listed = self.entries
        for entry, fault in self.faults.items():
            what, own = subject(entry), listed.get(entry.take.id)
            if fault and own:
                yield fault_message(entry, fault), f"{what} {fault}, and is taken off the list"
            elif not fault and self.listed and own != entry:
                state = "is listed wrongly" if own else "is not listed"
                yield f"{what} {state} in {MANIFEST}; {REPAIR}", f"{what} is listed again"
            elif not fault and entry.take.id not in self.records and not self.is_format_1:
                yield f"the record beside {what} is missing or damaged; {REPAIR}", f"{what} has a record again"
        if self.listed and self.choice not in (None, self.listed.choice):
            yield f"{MANIFEST} does not name the model that was last chosen; {REPAIR}", "the model is restored"
        elif not self.choice and not self.is_format_1:
            guessed = "the model's name is lost, so builtin is used; `arasid convert` chooses another"
            yield f"{CHOICE} is missing or damaged; {REPAIR}", f"{CHOICE} is written again" if self.listed else guessed

    def notes(self) -> Iterator[str]:
        """What needs no action."""
        if self.is_format_1 and self.entries:
            yield f"this home has no checksums yet, so only lengths were checked; to add them, {REPAIR}"
        for entry, fault in self.faults.items():
            if fault and entry.take.id not in self.entries:
                erase = f"`arasid remove NAME --take {entry.take.short_id}` erases what is left"
                yield f"{subject(entry)} {fault}, and is set aside; a repair lists it if it is restored, and {erase}"


def _foreign(store: Store) -> list[str]:
    """What `sudo arasid` of 0.1.0 left to root."""
    owner = store.path.stat().st_uid
    paths = (path for path in store.path.rglob("*") if owner and path.name != "lost+found" and path.exists())
    return sorted(str(p.relative_to(store.path)) for p in paths if not p.is_symlink() and p.stat().st_uid == 0)


def _repair(store: Store) -> tuple[str, ...]:
    with store.staging():
        survey = Survey.of(store)
        require(
            survey.listed or not (survey.is_format_1 and survey.nameless),
            f"{survey.damage.partition(';')[0]}, and this home is from before records were kept beside the takes; "
            "mend that file or restore it from a backup, or enrol the files in audio/ into a new home",
        )
        manifest, repairs = survey.rebuilt(), [repair for _, repair in survey.disagreements()]
        if manifest.segmentation and store.network(manifest, warn=False) is None:
            manifest = replace(manifest, segmentation="")
            repairs.append("the lost segmentation network is taken off the list; `arasid convert` fetches it again")
        if survey.is_format_1 and survey.entries:
            repairs.append("each take now has a record and a checksum")
        if os.geteuid() == 0 and (foreign := _foreign(store)):
            for name in foreign:
                make_private(store.path / name)
            repairs.append(f"{len(foreign)} of root's files are given to the home's owner")
        if repairs:
            store.stage_records(entry for entry, fault in survey.faults.items() if fault)  # so that `remove` finds them
            store.write(manifest, amended=manifest.entries, new_choice=True)
    return tuple(repairs)


def check_home(store: Store, load_model: Callable[[Manifest], object], *, repair: bool) -> CheckReport:
    """Without `repair` it writes nothing, and so works on a read-only home."""
    found = any((store.path / name).exists() for name in (MANIFEST, CHOICE)) or stored_ids(store.path, ".wav")
    require(found, f"there is no home in {store.path}")
    repairs = _repair(store) if repair else ()
    survey = Survey.of(store)
    while survey.listed and store.read() != survey.listed:  # another process changed the home meanwhile
        survey = Survey.of(store)
    problems = [problem for problem, _ in survey.disagreements()]
    if manifest := survey.listed:
        nobodys = "belongs to nobody; listen to it, enrol it under its speaker's name if it is wanted, and delete it"
        problems += [f"{audio_name(take_id)} {nobodys}" for take_id in survey.nameless]
        if manifest.segmentation and store.network(manifest, warn=False) is None:
            problems.append(LOST_NETWORK)
        try:
            if manifest.preset and survey.choice in (None, manifest.choice):
                load_model(manifest)
        except (ArasidError, OSError) as error:
            problems.append(f"{describe(error)}; `arasid convert` replaces the model, and keeps everyone")
    if foreign := _foreign(store):
        problems.append(f"{', '.join(foreign[:3])}: owned by root, not the home's owner; as root, {REPAIR}")
    whole = sum(not fault and entry.take.id in survey.entries for entry, fault in survey.faults.items())
    return CheckReport(whole, tuple(problems), tuple(survey.notes()), repairs)
