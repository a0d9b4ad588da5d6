"""What is derived from a home's audio under its model, and kept until either of them or the code changes."""

from dataclasses import replace

import numpy as np

from arasid.arrays import Array
from arasid.conversation.household import Household
from arasid.home.manifest import Manifest, Person
from arasid.home.models import HomeModels, require_libraries
from arasid.home.room_calibration import Labelled, recorded_members, refit_shift
from arasid.home.store import Store, cache_key
from arasid.provenance import code_digest, source_digests
from arasid.systems.base import SpeakerModel
from arasid.systems.model import Scorer

# Taken on import: a process that runs for weeks must not file its results under the code of an upgrade.
CODE = code_digest(source_digests([__file__]))


class ModelCache:
    def __init__(self, store: Store) -> None:
        self._store, self.models = store, HomeModels(store)

    def _key(self, manifest: Manifest, *people: Person) -> str:
        return cache_key(f"{self.models.digest(manifest)} {CODE}", people)

    def speaker(self, manifest: Manifest, person: Person) -> SpeakerModel:
        def enroll() -> SpeakerModel:
            return self.models.model(manifest).enroll(self._store.recordings(person))

        require_libraries(manifest.preset)
        return self._store.cached([person], "voice", self._key(manifest, person), enroll)

    def unshifted(self, manifest: Manifest, people: tuple[Person, ...]) -> Household:
        """A household of just `people`, as if `calibrate` had never run."""
        scorer = Scorer(self.models.model(manifest), [self.speaker(manifest, person) for person in people])
        return Household([person.name for person in people], scorer, self.models.name(manifest))

    def shift(self, manifest: Manifest, fitted: float | None = None) -> float:
        """`fitted` is what `calibrate` has just found for these recordings."""
        recorded = recorded_members(manifest.members, [talker.name for talker in manifest.calibration])
        if not recorded or not self.models.model(manifest).guest_threshold:
            return 0.0

        def refit() -> dict[str, Array]:
            if fitted is not None:
                return {"shift": np.array(fitted)}
            takes = [
                Labelled(person.name, f"take {take.id[:8]}", samples)
                for person in manifest.calibration
                for take, samples in zip(person.takes, self._store.recordings(person), strict=True)
            ]
            return {"shift": np.array(refit_shift(self.unshifted(manifest, recorded), takes))}

        people = recorded + manifest.calibration
        return float(self._store.cached(people, "room", self._key(manifest, *people), refit)["shift"])

    def fill(self, manifest: Manifest) -> None:
        """Makes now whatever the next answer would otherwise wait for."""
        for person in manifest.members:
            self.speaker(manifest, person)
        self.shift(manifest)

    def household(self, manifest: Manifest) -> Household:
        members = tuple(sorted(manifest.members, key=lambda person: person.name))
        network = self.models.segmentation(manifest)
        return replace(self.unshifted(manifest, members), shift=self.shift(manifest), segmentation=network)
