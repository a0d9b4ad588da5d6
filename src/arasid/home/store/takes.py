"""A take's two files, and telling whether its audio is as it was written."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from arasid.errors import ArasidError
from arasid.home.store.compat import is_sound
from arasid.home.store.manifest import ID, Entry, Take, TakeRecord, checksum, read_record

if TYPE_CHECKING:
    from arasid.util.arrays import Array

REPAIR = "run `arasid check --repair`"


class FaultyTakeError(ArasidError):
    """The text finishes the sentence "the recording ..."."""


def audio_name(take_id: str) -> Path:
    """Relative to the home."""
    return Path("audio", f"{take_id}.wav")


def record_name(take_id: str) -> Path:
    """Relative to the home."""
    return audio_name(take_id).with_suffix(".json")


def stored_ids(home: Path, suffix: str) -> set[str]:
    """The takes that have a file of this kind, listed or not."""
    return {path.stem for path in home.glob(f"audio/*{suffix}") if ID.fullmatch(path.stem)}


def read_records(home: Path) -> dict[str, TakeRecord]:
    """The whole records, by their takes' ids, oldest first."""
    found = {name: read_record(home / record_name(name), TakeRecord) for name in sorted(stored_ids(home, ".json"))}
    whole = [record for name, record in found.items() if record and record.entry.take.id == name]
    return {record.entry.take.id: record for record in sorted(whole, key=lambda record: record.number)}


def decoded(content: bytes) -> "Array":
    """The samples in a take's audio file."""
    import soundfile  # here, so that listing a home needs no numpy

    return soundfile.read(io.BytesIO(content), dtype="float32")[0]


def verified(path: Path, take: Take, *, thorough: bool = True) -> bytes:
    """The audio file's bytes. Unless `thorough`, only its length is checked, and only its first bytes are read."""
    try:
        with path.open("rb") as file:
            content, size = file.read(-1 if thorough else 8), file.seek(0, 2)
    except FileNotFoundError:
        raise FaultyTakeError("is missing") from None
    except OSError as error:
        raise FaultyTakeError(f"cannot be read ({error.strerror})") from None
    written = 8 + int.from_bytes(content[4:8], "little")  # a WAV file starts with its own length
    if size < written:
        raise FaultyTakeError("is cut short")
    if size > written or (thorough and not (checksum(content) == take.sha256 if take.sha256 else is_sound(content))):
        raise FaultyTakeError("is damaged")
    return content


def subject(entry: Entry) -> str:
    """How a message names a take."""
    return f"{entry.name}'s {'calibration ' if entry.role == 'calibration' else ''}recording {entry.take.short_id}"


def fault_message(entry: Entry, fault: str) -> str:
    """Names the person and the remedy."""
    again = "calibrate again" if entry.role == "calibration" else "enrol them again"
    remedy = f"restore {audio_name(entry.take.id)} from a backup, or {REPAIR} and {again}"
    return f"{subject(entry)} {fault}, and is not used; {remedy}"
