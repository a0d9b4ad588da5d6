"""One condition's models, trained in memory: Avila et al.'s are small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.embedders.ivector import IvectorEmbedder
from arasid.embedders.statistics import baum_welch
from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.models.ivector import BATCH, Extractor, ExtractorSettings
from arasid.models.ubm_training import UbmSettings, train_ubm_on
from arasid.scoring.backends import Cosine
from arasid.scoring.calibration import fit_llr
from arasid.systems.base import System
from arasid.systems.gmm import GmmSystem
from arasid.systems.multicondition import Calibrated
from arasid.systems.vector import VectorSystem
from arasid.training.backends import BackendSettings, train_backend
from arasid.util.arrays import Array, seeded

MOST_TESTS_A_SPEAKER = 15


@dataclass(frozen=True)
class TrainingSegment:
    speaker: str
    session: str
    origin: str
    """The clean utterance that this is a copy of."""
    features: Array


def calibration_split(
    segments: Sequence[TrainingSegment],
) -> dict[str, tuple[list[TrainingSegment], list[TrainingSegment]]]:
    """Each speaker's enrolment and tests: another session where there is one, and never the same utterance."""
    people: dict[str, list[TrainingSegment]] = {}
    for segment in segments:
        people.setdefault(segment.speaker, []).append(segment)
    split = {}
    for speaker, own in people.items():
        origins = sorted({segment.origin for segment in own})
        enrolled = set(origins[: -(-len(origins) // 2)])
        if len({segment.session for segment in own}) > 1:
            enrolled = {segment.origin for segment in own if segment.session == own[0].session}
        tests = [segment for segment in own if segment.origin not in enrolled]
        split[speaker] = [s for s in own if s.origin in enrolled], tests[:: 1 + len(tests) // MOST_TESTS_A_SPEAKER]
    return split


def calibrate(system: System, segments: Sequence[TrainingSegment]) -> Calibrated:
    split = calibration_split(segments)
    tests = [segment for _, own in split.values() for segment in own]
    require(tests, "calibration needs held-out speakers with two or more utterances")
    enrolled = (np.vstack([segment.features for segment in enrolment]) for enrolment, _ in split.values())
    score = system.scorer([system.enroll_sums(system.pooled_sums([features])) for features in enrolled])
    scores = np.concatenate(score(system.embed_features([segment.features for segment in tests])).mean(axis=2))
    slopes, offset = fit_llr(scores, np.array([s.speaker == name for s in tests for name in split]))
    return Calibrated(system, float(slopes[0]), offset)


def train_condition(
    front_end: FrontEnd,
    training: Sequence[TrainingSegment],
    calibration: Sequence[TrainingSegment],
    ubm_settings: UbmSettings,
    extractor_settings: ExtractorSettings,
    backend_settings: BackendSettings,
) -> tuple[dict[str, Calibrated], tuple[int, ...]]:
    """The GMM and i-vector systems, and the dimensions before and after the back end's projection."""
    require(training, "every speaker is held out, so none is left to train on")
    rng, share = seeded("condition"), ubm_settings.max_frames / sum(len(segment.features) for segment in training)
    ubm = train_ubm_on(np.vstack([s.features[rng.random(len(s.features)) < share] for s in training]), ubm_settings)
    counts, centred = baum_welch(ubm, [segment.features for segment in training])
    extractor = Extractor.random(ubm.means.shape, extractor_settings, len(training))
    for _ in range(extractor_settings.num_iters):
        batches = ((counts[s : s + BATCH], centred[s : s + BATCH]) for s in range(0, len(counts), BATCH))
        extractor = extractor.maximise(extractor.accumulate(batches))
    vectors = extractor.extract(counts, centred)
    backend = train_backend(Cosine(), vectors, np.array([s.speaker for s in training]), backend_settings)
    systems = (
        GmmSystem(front_end, ubm, ubm_settings.relevance),
        VectorSystem(IvectorEmbedder(front_end, ubm, extractor), backend),
    )
    return {system.name: calibrate(system, calibration) for system in systems}, (
        vectors.shape[1],
        backend.project(vectors[:1]).shape[1],
    )
