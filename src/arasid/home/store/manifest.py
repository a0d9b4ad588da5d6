"""What a home says about itself: `home.json`, and the sealed records from which it can be rebuilt."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import msgspec

from arasid.errors import require
from arasid.home.store import compat
from arasid.storage.names import decode, encode, stored

FORMAT = 3
ID = re.compile(r"[0-9a-f]{32}")
CHECKSUM = re.compile(r"[0-9a-f]{64}")

Role: TypeAlias = Literal["member", "guest", "calibration"]
"""What a take is kept for. `guest` is a known guest."""
Origin: TypeAlias = Literal["close", "conversation", "confirmed", "room"]
"""Given as one person's own recording, cut from one of several people, a clip that a user confirmed, or one talker's
recording for calibration."""
CALIBRATION: Role = "calibration"
T = TypeVar("T")


def checksum(content: bytes) -> str:
    """SHA-256, as `sha256sum` prints it."""
    return hashlib.sha256(content).hexdigest()


def _expect(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


@stored("take", "id speech_seconds sha256 added source origin")
@dataclass(frozen=True)
class Take:
    """One stored recording. Format 1 kept only the first two fields."""

    id: str
    speech_seconds: float
    sha256: str = ""
    """Of the audio file."""
    added: str = ""
    """Local time, in ISO 8601."""
    source: str = ""
    """The name of the file that it came from, without its folder."""
    origin: Origin | None = None
    """None where it was never recorded."""

    def __post_init__(self) -> None:
        _expect(ID.fullmatch(self.id), f"{self.id!r} is not a recording's id")

    @property
    def short_id(self) -> str:
        """What `list` shows and `remove --take` takes."""
        return self.id[:8]


@stored("person", "id name kind takes calibration")
@dataclass(frozen=True)
class Person:
    """A member, a known guest, or someone who is only in the calibration recordings."""

    id: str
    """Outlasts a change of name."""
    name: str
    kind: Role
    takes: tuple[Take, ...]
    """What the person is enrolled from, oldest first."""
    calibration: tuple[Take, ...] = ()
    """Labelled recordings from the real room."""

    def __post_init__(self) -> None:
        _expect(ID.fullmatch(self.id), f"{self.id!r} is not a person's id")

    @property
    def speech_seconds(self) -> float:
        """In all that the person is enrolled from."""
        return sum(take.speech_seconds for take in self.takes)


@stored("entry", "person name role take")
@dataclass(frozen=True)
class Entry:
    """A take, with whose it is and what it is kept for."""

    person: str
    """Their id."""
    name: str
    role: Role
    take: Take


@stored("record", "number entry")
@dataclass(frozen=True)
class TakeRecord:
    """What lies beside a take. `number` counts up as takes are added."""

    number: int
    entry: Entry


@stored("choice", "preset model model_source segmentation")
@dataclass(frozen=True)
class ModelChoice:
    """The part of a manifest that no take's record holds."""

    preset: str = ""
    """Empty until the first enrolment."""
    model: str = ""
    """A folder under models/, or empty for the preset's own."""
    model_source: str = ""
    segmentation: str = ""
    """The checksum of the segmentation network under networks/, or empty."""

    def __post_init__(self) -> None:
        _expect(not self.model or ID.fullmatch(self.model), f"{self.model!r} is not a model's id")
        _expect(not self.segmentation or CHECKSUM.fullmatch(self.segmentation), "segmentation is not a checksum")


@stored("home", "preset model model_source segmentation people")
@dataclass(frozen=True)
class Manifest(ModelChoice):
    """The content of `home.json`."""

    people: tuple[Person, ...] = ()
    """By name."""

    @property
    def members(self) -> tuple[Person, ...]:
        """Those who can be a `speaker`."""
        return tuple(person for person in self.people if person.kind == "member")

    def named(self, name: str) -> Person | None:
        """The person of just this name, of whatever kind."""
        return next((person for person in self.people if person.name == name), None)

    def entries_for(self, name: str, role: Role, takes: Iterable[Take]) -> list[Entry]:
        """Makes these takes that person's, who gets an id if they are new."""
        person = known.id if (known := self.named(name)) else uuid.uuid4().hex
        return [Entry(person, name, role, take) for take in takes]

    @property
    def choice(self) -> ModelChoice:
        """The model's fields alone."""
        return ModelChoice(self.preset, self.model, self.model_source, self.segmentation)

    @property
    def entries(self) -> dict[str, Entry]:
        """Every take, by its id."""
        return {
            take.id: Entry(person.id, person.name, role, take)
            for person in self.people
            for role, takes in ((person.kind, person.takes), (CALIBRATION, person.calibration))
            for take in takes
        }

    def listing(self, entries: Iterable[Entry]) -> "Manifest":
        """The same model with just these takes.

        Entries that share an id or a name are one person's, who has the id and name of the first of them and the kind
        of the last that is not for calibration.
        """
        names: dict[str, str] = {}
        by_name: dict[str, list[Entry]] = {}
        for entry in entries:
            by_name.setdefault(names.setdefault(entry.person, entry.name), []).append(entry)
        return replace(self, people=tuple(_person(by_name[name]) for name in sorted(by_name)))

    def adding(self, entries: Iterable[Entry]) -> "Manifest":
        """With these takes too."""
        return self.listing([*self.entries.values(), *entries])

    def without(self, entries: Iterable[Entry]) -> "Manifest":
        """With these takes left out."""
        gone = {entry.take.id for entry in entries}
        return self.listing(entry for take_id, entry in self.entries.items() if take_id not in gone)


def _person(entries: list[Entry]) -> Person:
    enrolled = [entry for entry in entries if entry.role != CALIBRATION]
    calibration = tuple(entry.take for entry in entries if entry.role == CALIBRATION)
    kind = enrolled[-1].role if enrolled else CALIBRATION
    return Person(entries[0].person, entries[0].name, kind, tuple(entry.take for entry in enrolled), calibration)


def _seal(content: dict[str, Any]) -> str:
    return checksum(json.dumps(content, sort_keys=True).encode())


def file_content(value: Manifest | ModelChoice | TakeRecord) -> bytes:
    """A record is sealed with its own checksum, since it is believed where `home.json` differs from it."""
    content = {"format": FORMAT} | encode(value, type(value))
    seal = {} if isinstance(value, Manifest) else {"seal": _seal(content)}
    return msgspec.json.format(msgspec.json.encode(content | seal)) + b"\n"


def read_record(path: Path, kind: type[T]) -> T | None:
    """None where the record is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
        if content.pop("seal") != _seal(content) or (version := content.pop("format")) not in (2, FORMAT):
            return None
        return decode(compat.record_from_format_2(content) if version == 2 else content, kind)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def read_manifest(path: Path) -> Manifest:
    """Reads any released format. Raises ValueError, with the cause, for a damaged file."""
    return _parsed(path, path.read_bytes())


@lru_cache(maxsize=1)  # every answer asks whether the home has changed
def _parsed(path: Path, text: bytes) -> Manifest:
    try:
        content = json.loads(text)
        _expect("format" in content, "missing key 'format'")
        version = content.pop("format")
        require(version <= FORMAT, f"{path.parent} was made by a newer arasid; upgrade to open it")
        if version < FORMAT:
            content = compat.list_from_format(version, content)
    except (TypeError, AttributeError, RecursionError):
        raise ValueError("it is not laid out as a home's list") from None
    manifest: Manifest = decode(content, Manifest)
    whole = manifest.listing(manifest.entries.values())
    problem = "a name or a take is repeated, an id is shared, or someone's takes do not fit their kind"
    _expect(whole.people == tuple(sorted(manifest.people, key=lambda person: person.name)), problem)
    return whole
