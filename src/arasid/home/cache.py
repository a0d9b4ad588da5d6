"""What is derived from a home's audio under its model, and kept until either of them or the code changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from arasid.embedders.takes import Arrays, Derivation
from arasid.home.calibration.fitting import Labelled, recorded_members, refit_shift
from arasid.home.calibration.windows import embed_windows, windows_from
from arasid.home.models import OpenModel, require_libraries, segmentation_of
from arasid.home.store.derived import cached
from arasid.home.store.folder import Store
from arasid.home.store.manifest import Manifest, Person, Take
from arasid.naming.household import Household
from arasid.systems.base import SpeakerModel
from arasid.systems.model import Scorer
from arasid.util.provenance import code_digest, source_digests

# Taken on import: a process that runs for weeks must not file its results under the code of an upgrade.
CODE = code_digest(source_digests([__file__]))


@dataclass(frozen=True)
class StoredTakes:
    """`Takes` in a home. Their audio is read only for what the cache lacks."""

    store: Store
    maker: str
    name: str
    takes: Sequence[Take]

    def apart(self) -> list["StoredTakes"]:
        return [replace(self, takes=[take]) for take in self.takes]

    def opening(self, seconds: float) -> "StoredTakes":
        totals = accumulate(take.speech_seconds for take in self.takes)
        return replace(self, takes=self.takes[: 1 + sum(total < seconds for total in totals)])

    def derived(self, kind: str, make: Derivation, setting: object = "") -> Arrays:
        def from_audio() -> Arrays:
            return make([self.store.samples(self.name, take) for take in self.takes])

        return cached(self.store, self.takes, kind, self.maker, from_audio, setting)


class ModelCache:
    """A home's cache under one model."""

    def __init__(self, store: Store, opened: OpenModel) -> None:
        self._store, self._opened, self.model = store, opened, opened.model
        self._maker = f"{opened.digest} {CODE}"

    def _speaker(self, person: Person) -> SpeakerModel:
        require_libraries(self._opened.preset)
        takes = StoredTakes(self._store, self._maker, person.name, person.takes)
        return cached(self._store, person.takes, "voice", self._maker, lambda: self.model.enroll_takes(takes))

    def labelled(self, talker: str, take: Take, source: str = "") -> Labelled:
        """A calibration take, embedded. `source` is what messages call it."""
        own = StoredTakes(self._store, self._maker, talker, [take])
        arrays = own.derived("windows", lambda recordings: embed_windows(self.model, *recordings))
        return Labelled(talker, source or f"take {take.short_id}", windows_from(arrays))

    def _shift(self, manifest: Manifest) -> float:
        if not (recorded := recorded_members(manifest)) or not self.model.guest_threshold:
            return 0.0
        heard = [(person, take) for person in manifest.people for take in person.calibration]

        def refit() -> Arrays:
            labelled = [self.labelled(person.name, take) for person, take in heard]
            return {"shift": np.array(refit_shift(self.unshifted(recorded), labelled))}

        owned = heard + [(person, take) for person in recorded for take in person.takes]
        owners = [person.id for person, _ in owned]  # a merge keeps the takes
        return float(cached(self._store, [take for _, take in owned], "room", self._maker, refit, owners)["shift"])

    def fill(self, manifest: Manifest) -> None:
        """Makes now whatever the next answer would otherwise wait for."""
        for person in manifest.members:
            self._speaker(person)
        self._shift(manifest)

    def unshifted(self, people: tuple[Person, ...]) -> Household:
        """A household of just `people`, as if `calibrate` had never run."""
        scorer = Scorer(self.model, [self._speaker(person) for person in people])
        return Household([person.name for person in people], scorer, self._opened.name)

    def household(self, manifest: Manifest) -> Household:
        network = segmentation_of(self._store, manifest)
        return replace(self.unshifted(manifest.members), shift=self._shift(manifest), segmentation=network)
