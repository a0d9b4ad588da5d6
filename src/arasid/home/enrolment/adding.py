"""Adding a person to a home: the checks that refuse, and the concerns that only warn."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, TypeAlias, get_args

import numpy as np

from arasid.diarization.segments import follows_voices
from arasid.errors import require
from arasid.formats.labels import folded
from arasid.home import presets
from arasid.home.cache import ModelCache
from arasid.home.enrolment.one_voice import (
    COMPARED_PHRASES,
    Bars,
    SeveralVoicesError,
    describe_voices,
    oddest_take,
    pooled,
    sift,
    sift_each,
    without,
)
from arasid.home.enrolment.phrases import Phrase, phrases_of, similarity
from arasid.home.models import for_voices
from arasid.home.sources import SourceAudio
from arasid.home.store.folder import Store
from arasid.home.store.manifest import Manifest, Origin, Person
from arasid.naming.answers import GUEST_LABEL
from arasid.naming.household import Household
from arasid.scoring.outcomes import Decision
from arasid.systems.model import Model
from arasid.systems.shipped import room_estimator
from arasid.util.arrays import RATE, Array

FEWEST_SECONDS, ENOUGH_SECONDS, MOST_SECONDS = 3, 20, 1800
MOST_MEMBERS, LONGEST_NAME = 200, 100
REVERBERANT_RT60 = 0.5
CONFUSION_RATE = 0.003
CLEARLY_CLOSER = 0.25  # of `similarity`
FEWEST_TO_MATCH, FEWEST_TO_DIFFER = 7, 3  # phrases; fewer can be very alike, or unlike, by chance

OnSeveralVoices: TypeAlias = Literal["refuse", "keep the longest", "keep all"]


@dataclass(frozen=True)
class Enrolled:
    name: str
    speech_seconds: float
    """In all of this person's recordings."""
    warnings: tuple[str, ...]


def clean_name(name: str) -> str:
    """One spelling however the accents were typed. Letter case is kept."""
    return unicodedata.normalize("NFC", name).strip()


def check_name(name: str) -> None:
    require(0 < len(name) <= LONGEST_NAME, f"a name needs 1 to {LONGEST_NAME} characters")
    printable = all(unicodedata.category(letter) not in ("Cc", "Cs", "Zl", "Zp") for letter in name)
    require(printable, f"the name {name!r} holds a control character, or is not UTF-8")
    require(name not in get_args(Decision), f"{name!r} is one of the answers, so it cannot be a name")
    require(not GUEST_LABEL.fullmatch(name), f"{name!r} is how guests are labelled, so it cannot be a name")


def check_spelling(name: str, members: Collection[str]) -> None:
    """`mum` beside `Mum` is most likely a slip, and the two would split her commands."""
    near = [] if name in members else sorted(member for member in members if folded(member) == folded(name))
    mend = f"spell it so to add recordings or, if {name} is someone else, add --force"
    require(not near, f"{' or '.join(near)} is already enrolled; {mend}")


def check_enough_speech(recordings: Sequence[SourceAudio]) -> None:
    found, where = sum(r.speech_seconds for r in recordings), ", ".join(r.name for r in recordings) or "nothing"
    require(
        found >= FEWEST_SECONDS, f"found {int(10 * found) / 10} s of speech in {where}; {FEWEST_SECONDS} s are needed"
    )


def _recording_concerns(model: Model, recordings: Sequence[SourceAudio], sample: Array) -> Iterator[str]:
    if model.self_scaled:
        yield presets.SELF_SCALED
    yield from (f"{r.name} is clipped; record it again more quietly" for r in recordings if r.clipped)
    # Whoever cuts a person out of a conversation has no closer recording.
    close = not all(recording.excerpt for recording in recordings)
    if close and (rt60 := (model.room_estimator or room_estimator()).rt60(sample)) > REVERBERANT_RT60:
        yield f"the recording is reverberant (about {rt60:.1f} s); one made closer to the microphone works better"


def _one_voice(
    model: Model, recordings: Sequence[SourceAudio], several: OnSeveralVoices
) -> tuple[Sequence[SourceAudio], list[Phrase], list[str]]:
    """What is kept of the recordings, the person's phrases in them, and warnings."""
    phrases, bars = phrases_of(model, [recording.samples for recording in recordings]), Bars.of(model)
    sifted = (sift_each if several == "keep the longest" else sift)(phrases, bars)
    if several == "keep all":
        return recordings, phrases, [f"{describe_voices(sifted, recordings)}, and all are kept"] * bool(sifted.others)
    if sifted.others and several == "refuse":
        raise SeveralVoicesError(describe_voices(sifted, recordings))
    kept, warnings = without(recordings, [*sifted.strays, *chain(*sifted.others)])
    check_enough_speech(kept)
    if several == "keep the longest" and oddest_take(sifted.own)[0] < bars.two_takes:
        warnings.append("these voices sound like different people; each is a take, which `arasid remove --take` erases")
    if sifted.doubted_seconds:
        warnings.append(f"{sifted.doubted_seconds:.0f} s of this may be someone else, or just another mood or room")
    return kept, sifted.own, warnings


def _identity_concerns(
    store: Store, household: Household, known: Sequence[Person], name: str, phrases: Sequence[Phrase], sample: Array
) -> Iterator[tuple[str, bool]]:
    """Each concern about whose voice this is, and whether it is clear enough to refuse on."""
    model = household.model
    if not (segment := pooled(model, phrases, sample) if phrases else model.embed(sample)):
        return
    evidence, bound, bars = household.score(segment), household.thresholds(None, CONFUSION_RATE), Bars.of(model)

    def phrases_by(person: Person, fewest: int) -> list[Phrase]:
        """None of them, where either side has too few to go on."""
        theirs = phrases_of(model, store.recordings(person), COMPARED_PHRASES) if len(phrases) >= fewest else []
        return theirs if len(theirs) >= fewest else []

    earlier = next((phrases_by(person, FEWEST_TO_DIFFER) for person in known if person.name == name), [])
    own = similarity(phrases, earlier) if earlier else np.nan  # which passes no bar
    for person, score, needed in zip(known, evidence.scores, bound.needed(evidence), strict=True):
        if person.name != name and score > needed:
            alike = similarity(phrases, theirs) if (theirs := phrases_by(person, FEWEST_TO_MATCH)) else np.nan
            clear = (alike > bars.same_voice and not own > alike) or alike > own + CLEARLY_CLOSER
            yield f"this voice matches {person.name}, who is already enrolled; the two may be confused", clear
        elif person.name == name and score <= needed:
            clear = own < bars.two_takes
            if clear or score < -bound.min_difference:
                yield f"this voice does not sound like {name}'s earlier recordings", clear


def _new(store: Store, person: Person | None, recordings: Sequence[SourceAudio]) -> list[SourceAudio]:
    """Those that repeat neither each other nor a take of the person's."""
    new: list[SourceAudio] = []
    for recording in recordings:
        earlier = store.recordings_of_length(person, len(recording.samples)) if person else ()
        if not any(np.array_equal(recording.samples, seen) for seen in chain((r.samples for r in new), earlier)):
            new.append(recording)
    return new


def add_person(
    store: Store,
    cache: ModelCache,
    manifest: Manifest,
    name: str,
    recordings: Sequence[SourceAudio],
    *,
    origin: Origin,
    start_over: bool,
    several: OnSeveralVoices,
) -> Enrolled:
    """The caller holds the store's lock. Nothing changes until the last line. "keep all" insists on everything."""
    if several != "keep all":  # again, since someone may have enrolled while this was being read
        check_spelling(name, [person.name for person in manifest.members])
    others = tuple(person for person in manifest.members if person.name != name)
    require(len(others) < MOST_MEMBERS, f"a home holds at most {MOST_MEMBERS} people")
    model, replaced = cache.model, store.takes_of(name, "member") if start_over else []
    kept = next((person for person in manifest.without(replaced).members if person.name == name), None)
    before = kept.speech_seconds if kept else 0.0
    too_much = f"{name} would have over {MOST_SECONDS // 60} minutes of speech; use --replace"
    require(before + sum(r.speech_seconds for r in _new(store, kept, recordings)) <= MOST_SECONDS, too_much)

    warnings = [f"{r.name} holds no speech, and was left out" for r in recordings if r.speech_seconds == 0]
    spoken: Sequence[SourceAudio] = [r for r in recordings if r.speech_seconds > 0]
    phrases: list[Phrase] = []
    if follows_voices(model):
        spoken, phrases, notes = _one_voice(model, spoken, several)
        spoken, warnings = [r for r in spoken if r.speech_seconds > 0], warnings + notes
    else:  # the papers' systems enrol whatever they are given
        warnings += _one_voice(for_voices(model), spoken, "keep all")[2]
    if len(new := _new(store, kept, spoken)) < len(spoken):
        warnings.append("some of this audio was given before, and is kept once")
    if (seconds := before + sum(r.speech_seconds for r in new)) < ENOUGH_SECONDS:
        warnings.append(f"{name} has only {int(seconds)} s of speech; {ENOUGH_SECONDS} s or more work much better")
    sample = np.concatenate([r.samples[: 30 * RATE] / np.abs(r.samples).max() for r in spoken])[: 30 * RATE]
    warnings += _recording_concerns(model, spoken, sample)
    if known := (*others, kept) if kept else others:
        for concern, clear in _identity_concerns(store, cache.unshifted(known), known, name, phrases, sample):
            require(not clear or several == "keep all", f"{concern}. Nothing was stored; if it is {name}, add --force")
            warnings.append(concern)

    takes = [store.add_take(r.samples, r.speech_seconds, r.name, origin) for r in new]
    manifest = manifest.adding(store.read().entries_for(name, "member", takes)).without(replaced)
    cache.fill(manifest)
    store.commit(manifest, erase=replaced)
    return Enrolled(name, sum((take.speech_seconds for take in takes), before), tuple(warnings))
