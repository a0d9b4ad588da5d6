"""A home's model, and everything derived from its audio under that model."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from arasid import storage
from arasid.arrays import Array
from arasid.conversation.household import Household
from arasid.errors import require
from arasid.home import presets
from arasid.home.manifest import Manifest, Person
from arasid.home.room_calibration import fit_adjustment, score_windows
from arasid.home.store import Store, cache_key
from arasid.provenance import code_digest, source_digests
from arasid.systems.base import SpeakerModel
from arasid.systems.model import Judge, Model

# Taken on import: a process that runs for weeks must not file its results under the code of an upgrade.
CODE = code_digest(source_digests([__file__]))


class ModelCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: tuple[str, Model] | None = None

    def _folder(self, manifest: Manifest) -> Path:
        return self._store.model_folder(manifest) if manifest.model else presets.SHIPPED / manifest.preset

    def digest(self, manifest: Manifest) -> str:
        return storage.read_description(self._folder(manifest))["digest"]

    def name(self, manifest: Manifest) -> str:
        return f"{manifest.preset}-{self.digest(manifest)[:4]}"

    def model(self, manifest: Manifest) -> Model:
        digest = self.digest(manifest)
        if not self._loaded or self._loaded[0] != digest:
            self._loaded = digest, storage.load(self._folder(manifest), Model)
        return self._loaded[1]

    def adopt(self, manifest: Manifest, choice: presets.Choice) -> Manifest:
        copy = self._store.add_model(choice.own) if choice.own else ""
        return replace(manifest, preset=choice.preset, model=copy, model_source=choice.source)

    def check_same(self, manifest: Manifest, preset: str | None, model: str | Path | None) -> None:
        source = presets.source_name(model)
        same = source in ("", manifest.model_source)
        if source and (Path(source) / storage.DESCRIPTION).exists():
            same = storage.digest_of(storage.load(Path(source), Model)) == storage.digest_of(self.model(manifest))
        mend = "leave out --preset and --model, or use `arasid convert`"
        require(same and preset in (None, manifest.preset), f"this home uses the model {self.name(manifest)}; {mend}")

    def _key(self, manifest: Manifest, *people: Person) -> str:
        return cache_key(f"{self.digest(manifest)} {CODE}", people)

    def voice(self, manifest: Manifest, person: Person) -> SpeakerModel:
        def enroll() -> SpeakerModel:
            return self.model(manifest).enroll(self._store.recordings(person))

        return self._store.cached([person], "voice", self._key(manifest, person), enroll)

    def unadjusted(self, manifest: Manifest, people: tuple[Person, ...]) -> Household:
        judge = Judge(self.model(manifest), [self.voice(manifest, person) for person in people])
        return Household([person.name for person in people], judge, self.name(manifest))

    def _likeness(self, manifest: Manifest, household: Household) -> tuple[float, ...]:
        """Each member is heard against those enrolled earlier, so that a new member adds just one row."""
        order = [household.names.index(person.name) for person in manifest.members]
        table = np.full((len(order), len(order)), -np.inf)

        def measure(count: int) -> dict[str, Array]:
            longest = max(self._store.recordings(manifest.members[count]), key=len)
            return {"scores": household.typical_scores(longest)[order[:count]]}

        for count in range(1, len(order)):
            people = manifest.members[: count + 1]
            key = self._key(manifest, *people)
            row = self._store.cached(people, "likeness", key, partial(measure, count))["scores"]
            table[order[count], order[:count]] = table[order[:count], order[count]] = row
        return tuple(table.max(axis=1).tolist())

    def _adjustment(self, manifest: Manifest) -> tuple[float, float]:
        # Only members who were recorded in the room count, so that a new member changes nobody's scores.
        recorded = tuple(p for p in manifest.members if any(p.name == talker.name for talker in manifest.calibration))
        if not recorded:
            return 1.0, 0.0

        def refit() -> dict[str, Array]:
            takes = [(p.name, samples) for p in manifest.calibration for samples in self._store.recordings(p)]
            return {"line": np.array(fit_adjustment(*score_windows(self.unadjusted(manifest, recorded), takes)))}

        people = recorded + manifest.calibration
        slope, offset = self._store.cached(people, "room", self._key(manifest, *people), refit)["line"].tolist()
        return slope, offset

    def fill(self, manifest: Manifest) -> None:
        """Makes now whatever the next answer would otherwise wait for."""
        if len(manifest.members) > 1 and self.model(manifest).calibration:
            self.household(manifest)  # the voices, and their likeness
        else:
            for person in manifest.members:
                self.voice(manifest, person)

    def household(self, manifest: Manifest) -> Household:
        household = self.unadjusted(manifest, tuple(sorted(manifest.members, key=lambda person: person.name)))
        if not household.judge.model.calibration:
            return household
        return replace(household, adjustment=self._adjustment(manifest), likeness=self._likeness(manifest, household))
