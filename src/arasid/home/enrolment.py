"""Adding a person to a home: the checks that refuse, and the concerns that only warn."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from arasid.arrays import RATE
from arasid.conversation.answers import GUEST_LABEL
from arasid.errors import require
from arasid.home import presets
from arasid.home.cache import ModelCache
from arasid.home.manifest import Manifest, Person
from arasid.home.recordings import Recording
from arasid.home.store import Store
from arasid.scoring.decision import Decision
from arasid.systems.shipped import room_estimator

FEWEST_SECONDS, ENOUGH_SECONDS, MOST_SECONDS = 3, 20, 1800
MOST_MEMBERS, LONGEST_NAME = 200, 100
REVERBERANT_RT60 = 0.5
CONFUSION_RATE = 0.003


@dataclass(frozen=True)
class Enrolled:
    name: str
    speech_seconds: float
    """In all of this person's recordings."""
    warnings: tuple[str, ...]


def clean_name(name: str) -> str:
    """One spelling however the accents were typed. Case is kept: ANN and ann are two people."""
    return unicodedata.normalize("NFC", name).strip()


def check_name(name: str) -> None:
    require(0 < len(name) <= LONGEST_NAME, f"a name needs 1 to {LONGEST_NAME} characters")
    printable = all(unicodedata.category(letter) not in ("Cc", "Cs", "Zl", "Zp") for letter in name)
    require(printable, f"the name {name!r} holds a control character, or is not UTF-8")
    require(name not in get_args(Decision), f"{name!r} is one of the answers, so it cannot be a name")
    require(not GUEST_LABEL.fullmatch(name), f"{name!r} is how guests are labelled, so it cannot be a name")


def check_enough_speech(recordings: Sequence[Recording]) -> None:
    found, where = sum(r.speech_seconds for r in recordings), ", ".join(r.name for r in recordings) or "nothing"
    require(
        found >= FEWEST_SECONDS, f"found {int(10 * found) / 10} s of speech in {where}; {FEWEST_SECONDS} s are needed"
    )


def _concerns(
    cache: ModelCache, manifest: Manifest, known: tuple[Person, ...], name: str, recordings: Sequence[Recording]
) -> Iterator[str]:
    model = cache.models.model(manifest)
    if model.self_scaled:
        yield presets.SELF_SCALED
    yield from (f"{r.name} is clipped; record it again more quietly" for r in recordings if r.clipped)
    sample = np.concatenate([r.samples[: 30 * RATE] / np.abs(r.samples).max() for r in recordings])[: 30 * RATE]
    if (rt60 := (model.room_estimator or room_estimator()).rt60(sample)) > REVERBERANT_RT60:
        yield f"the recording is reverberant (about {rt60:.1f} s); one made closer to the microphone works better"
    if known and (segment := model.embed(sample)):
        household = cache.unshifted(manifest, known)
        evidence, bound = household.score(segment), household.thresholds(None, CONFUSION_RATE)
        for person, score, needed in zip(known, evidence.scores, bound.needed(evidence), strict=True):
            if person.name != name and score > needed:
                yield f"this voice matches {person.name}, who is already enrolled; the two may be confused"
            elif person.name == name and score < -bound.min_difference:
                yield f"this voice does not sound like {name}'s earlier recordings"


def add_person(
    store: Store, cache: ModelCache, manifest: Manifest, name: str, recordings: Sequence[Recording], *, start_over: bool
) -> Enrolled:
    """The caller holds the store's lock. Nothing changes until the last line."""
    others = tuple(person for person in manifest.members if person.name != name)
    require(len(others) < MOST_MEMBERS, f"a home holds at most {MOST_MEMBERS} people")
    kept = (None if start_over else manifest.member(name)) or Person(name, ())
    spoken, seen, new = [r for r in recordings if r.speech_seconds > 0], store.recordings(kept), []
    for recording in spoken:
        if not any(np.array_equal(recording.samples, samples) for samples in seen):
            new.append(recording)
            seen.append(recording.samples)
    seconds = kept.speech_seconds + sum(recording.speech_seconds for recording in new)
    require(seconds <= MOST_SECONDS, f"{name} would have over {MOST_SECONDS // 60} minutes of speech; use --replace")

    warnings = [f"{r.name} holds no speech, and was left out" for r in recordings if r.speech_seconds == 0]
    if len(new) < len(spoken):
        warnings.append("some of this audio was given before, and is kept once")
    if seconds < ENOUGH_SECONDS:
        warnings.append(f"{name} has only {int(seconds)} s of speech; {ENOUGH_SECONDS} s or more work much better")
    warnings += _concerns(cache, manifest, (*others, kept) if kept.takes else others, name, spoken)

    person = Person(name, kept.takes + tuple(store.add_take(r.samples, r.speech_seconds, r.name) for r in new))
    manifest = replace(manifest, members=(*others, person))
    cache.fill(manifest)
    store.commit(manifest, erase=store.takes_of(name, "member") if start_over else ())
    return Enrolled(name, person.speech_seconds, tuple(warnings))
