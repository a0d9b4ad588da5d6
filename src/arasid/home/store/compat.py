"""What only opens homes of formats 1 and 2: their JSON, as format 3 has it."""

import hashlib
import io
from typing import Any

import msgspec

Json = dict[str, Any]


class _Person(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    takes: list[Json]


class _List(msgspec.Struct, forbid_unknown_fields=True):
    preset: str
    model: str
    model_source: str
    segmentation: str
    members: list[_Person]
    calibration: list[_Person]


def _person_id(name: str) -> str:
    """The name was all that told people apart, and a list and its records must agree without seeing each other."""
    return hashlib.sha256(f"person {name}".encode(errors="replace")).hexdigest()[:32]


def record_from_format_2(content: Json) -> Json:
    """A take's record or the model's, without its format and seal."""
    if entry := content.get("entry"):
        entry |= {"person": _person_id(entry["name"]), "take": entry["take"] | {"origin": None}}
    return content


def list_from_format(version: int, content: Json) -> Json:
    """`home.json`, without its format. Raises ValueError for what that format never held."""
    try:
        old = msgspec.convert({"segmentation": ""} | content if version == 1 else content, _List)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    unrecorded = {"origin": None} | (dict.fromkeys(("sha256", "added", "source"), "") if version == 1 else {})
    people: dict[str, Json] = {}
    for kind, key, listed in (("member", "takes", old.members), ("calibration", "calibration", old.calibration)):
        for own in listed:
            new = {"id": _person_id(own.name), "name": own.name, "kind": kind, "takes": [], "calibration": []}
            if (person := people.setdefault(own.name, new))[key]:
                raise ValueError(f"the name {own.name!r} is repeated")
            person[key] = [unrecorded | take for take in own.takes]
    choice = {key: getattr(old, key) for key in ("preset", "model", "model_source", "segmentation")}
    return choice | {"people": list(people.values())}


def is_sound(content: bytes) -> bool:
    """All that can be asked of a take of format 1, which has no checksum."""
    import soundfile  # here, so that listing a home needs no numpy

    from arasid.util.arrays import RATE

    try:
        info, samples = soundfile.info(io.BytesIO(content)), soundfile.read(io.BytesIO(content), dtype="float32")[0]
    except soundfile.LibsndfileError:
        return False
    return (info.samplerate, info.channels, info.subtype) == (RATE, 1, "FLOAT") and bool((abs(samples) <= 1).all())
