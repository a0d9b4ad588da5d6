"""What is derived from a home's audio under its model, and kept until either of them or the code changes."""

from dataclasses import replace

import numpy as np

from arasid.conversation.household import Household
from arasid.home.calibration.fitting import Labelled, recorded_members, refit_shift
from arasid.home.models import OpenModel, require_libraries, segmentation_of
from arasid.home.store.folder import Store, cache_key
from arasid.home.store.manifest import Manifest, Person
from arasid.systems.base import SpeakerModel
from arasid.systems.model import Scorer
from arasid.util.arrays import Array
from arasid.util.provenance import code_digest, source_digests

# Taken on import: a process that runs for weeks must not file its results under the code of an upgrade.
CODE = code_digest(source_digests([__file__]))


class ModelCache:
    """A home's cache under one model."""

    def __init__(self, store: Store, opened: OpenModel) -> None:
        self._store, self._opened, self.model = store, opened, opened.model

    def _key(self, *people: Person) -> str:
        return cache_key(f"{self._opened.digest} {CODE}", people)

    def _speaker(self, person: Person) -> SpeakerModel:
        def enroll() -> SpeakerModel:
            return self.model.enroll(self._store.recordings(person))

        require_libraries(self._opened.preset)
        return self._store.cached([person], "voice", self._key(person), enroll)

    def _shift(self, manifest: Manifest, fitted: float | None = None) -> float:
        recorded = recorded_members(manifest.members, [talker.name for talker in manifest.calibration])
        if not recorded or not self.model.guest_threshold:
            return 0.0

        def refit() -> dict[str, Array]:
            if fitted is not None:
                return {"shift": np.array(fitted)}
            takes = [
                Labelled(person.name, f"take {take.id[:8]}", samples)
                for person in manifest.calibration
                for take, samples in zip(person.takes, self._store.recordings(person), strict=True)
            ]
            return {"shift": np.array(refit_shift(self.unshifted(recorded), takes))}

        people = recorded + manifest.calibration
        return float(self._store.cached(people, "room", self._key(*people), refit)["shift"])

    def fill(self, manifest: Manifest, shift: float | None = None) -> None:
        """Makes now whatever the next answer would otherwise wait for. `shift` spares a fit that has been made."""
        for person in manifest.members:
            self._speaker(person)
        self._shift(manifest, shift)

    def unshifted(self, people: tuple[Person, ...]) -> Household:
        """A household of just `people`, as if `calibrate` had never run."""
        scorer = Scorer(self.model, [self._speaker(person) for person in people])
        return Household([person.name for person in people], scorer, self._opened.name)

    def household(self, manifest: Manifest) -> Household:
        members = tuple(sorted(manifest.members, key=lambda person: person.name))
        network = segmentation_of(self._store, manifest)
        return replace(self.unshifted(members), shift=self._shift(manifest), segmentation=network)
