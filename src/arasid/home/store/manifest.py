"""What a home says about itself: `home.json`, and the sealed records from which it can be rebuilt."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import msgspec

from arasid.errors import require
from arasid.storage.names import decode, encode, stored

FORMAT = 2
ID = re.compile(r"[0-9a-f]{32}")
CHECKSUM = re.compile(r"[0-9a-f]{64}")

Role: TypeAlias = Literal["member", "calibration"]
T = TypeVar("T")


def checksum(content: bytes) -> str:
    """SHA-256, as `sha256sum` prints it."""
    return hashlib.sha256(content).hexdigest()


def _expect(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


@stored("take", "id speech_seconds sha256 added source")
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

    def __post_init__(self) -> None:
        _expect(ID.fullmatch(self.id), f"{self.id!r} is not a recording's id")

    @property
    def short_id(self) -> str:
        """What `list` shows and `remove --take` takes."""
        return self.id[:8]


@stored("person", "name takes")
@dataclass(frozen=True)
class Person:
    """A member, or a talker in the calibration recordings."""

    name: str
    takes: tuple[Take, ...]

    @property
    def speech_seconds(self) -> float:
        """In all of the takes."""
        return sum(take.speech_seconds for take in self.takes)


@stored("entry", "name role take")
@dataclass(frozen=True)
class Entry:
    """A take, with whose it is and what it is kept for."""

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


@stored("home", "preset model model_source segmentation members calibration")
@dataclass(frozen=True)
class Manifest(ModelChoice):
    """The content of `home.json`."""

    members: tuple[Person, ...] = ()
    """The one who enrolled last comes last."""
    calibration: tuple[Person, ...] = ()
    """Labelled recordings from the real room, guests' too."""

    def member(self, name: str) -> Person | None:
        """The member of just this name, if there is one."""
        return next((person for person in self.members if person.name == name), None)

    @property
    def choice(self) -> ModelChoice:
        """The model's fields alone."""
        return ModelChoice(self.preset, self.model, self.model_source, self.segmentation)

    @property
    def entries(self) -> dict[str, Entry]:
        """Every take, by its id."""
        groups = zip(get_args(Role), (self.members, self.calibration), strict=True)
        return {take.id: Entry(p.name, role, take) for role, people in groups for p in people for take in p.takes}

    def listing(self, entries: Iterable[Entry]) -> "Manifest":
        """The same model with just these takes. People come in the order of their first entries."""
        groups: dict[Role, dict[str, list[Take]]] = {role: {} for role in get_args(Role)}
        for entry in entries:
            groups[entry.role].setdefault(entry.name, []).append(entry.take)
        members, calibration = (tuple(Person(n, tuple(t)) for n, t in group.items()) for group in groups.values())
        return replace(self, members=members, calibration=calibration)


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
        whole = content.pop("seal") == _seal(content) and content.pop("format") == FORMAT
        return decode(content, kind) if whole else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _from_format_1(content: dict[str, Any]) -> None:
    content.setdefault("segmentation", "")
    for person in [*content.get("members", ()), *content.get("calibration", ())]:
        for take in person.get("takes", ()):
            take.update({"sha256": "", "added": "", "source": ""} | take)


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
        if version == 1:
            _from_format_1(content)
    except (TypeError, AttributeError, RecursionError):
        raise ValueError("it is not laid out as a home's list") from None
    manifest: Manifest = decode(content, Manifest)
    _expect(manifest == manifest.listing(manifest.entries.values()), "a name or a take is repeated, or has no takes")
    return manifest
