"""Folders of impulse responses, each with the condition that it stands for and its measured reverberation time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arasid.audio.files import audio_files, encode_audio, read_audio
from arasid.errors import require
from arasid.recipe.data.tables import parse_number, read_table, write_table
from arasid.rooms.response import measure_rt60
from arasid.util.arrays import RATE, Array

INDEX = "rooms.txt"


@dataclass(frozen=True)
class StoredRoom:
    path: Path
    condition: str
    nominal_rt60: float
    rt60: float


def write_rooms(folder: Path, rooms: Sequence[tuple[str, float | None, Array]]) -> None:
    """Takes each room's condition, the RT60 asked for if any, and its response."""
    index = {}
    for number, (condition, nominal, response) in enumerate(rooms):
        name, measured = f"{number:04d}-{condition}.wav", measure_rt60(response, RATE)
        (folder / name).write_bytes(encode_audio(response, subtype="FLOAT"))
        index[name] = f"{condition} {measured if nominal is None else nominal:.3f} {measured:.3f}"
    write_table(folder / INDEX, index)


def read_rooms(folder: Path) -> list[StoredRoom]:
    require((folder / INDEX).is_file(), f"{folder / INDEX} is missing; run stage 1 (steps/make_rooms.sh)")
    rooms = []
    for name, value in read_table(folder / INDEX).items():
        fields, place = value.split(), f"{folder / INDEX}, {name}"
        require(len(fields) == 3, f"{place}: expected 'file condition asked-rt60 measured-rt60'")
        asked, measured = (parse_number(text, place) for text in fields[1:])
        rooms.append(StoredRoom(folder.resolve() / name, fields[0], asked, measured))
    return rooms


def recordings_in(folder: Path) -> list[Path]:
    """A user's folder of impulse responses or of noises."""
    files = audio_files(folder.resolve())
    require(files, f"{folder} holds no audio files")
    return files


def read_recordings(folder: Path | None) -> list[Array]:
    """Each file's samples (samples,); none without a folder."""
    recordings = []
    for path in recordings_in(folder) if folder else []:
        recordings.append(read_audio(path))
        require(recordings[-1].any(), f"{path} is silent")
    return recordings
