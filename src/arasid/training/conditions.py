"""One condition's models, trained in memory: Avila et al.'s are small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arasid.arrays import Array, seeded
from arasid.errors import require
from arasid.frontend.settings import FrontEnd
from arasid.models.ivector import BATCH, Extractor, ExtractorSettings
from arasid.models.plda import Backend, PldaSettings
from arasid.models.ubm_training import UbmSettings, train_ubm_on
from arasid.scoring.calibration import fit_llr
from arasid.systems.multicondition import Calibrated
from arasid.systems.neural import NeuralSystem
from arasid.systems.statistical import GmmSystem, IvectorSystem, stacked_statistics

MOST_TESTS_A_SPEAKER = 15


@dataclass(frozen=True)
class Segment:
    speaker: str
    session: str
    origin: str
    """The clean utterance that this is a copy of."""
    frames: Array


def calibration_split(segments: Sequence[Segment]) -> dict[str, tuple[list[Segment], list[Segment]]]:
    """Each speaker's enrolment and tests: another session where there is one, and never the same utterance."""
    people: dict[str, list[Segment]] = {}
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


def calibrate(system: GmmSystem | IvectorSystem | NeuralSystem, segments: Sequence[Segment]) -> Calibrated:
    split = calibration_split(segments)
    enrolled = (np.vstack([segment.frames for segment in enrolment]) for enrolment, _ in split.values())
    score = system.heard_scorer([system.pooled_voice([frames]) for frames in enrolled])
    tests = [segment for _, own in split.values() for segment in own]
    require(tests, "calibration needs held-out speakers with two or more utterances")
    scores = np.concatenate([np.asarray(score(segment.frames)) for segment in tests])
    slopes, offset = fit_llr(scores, np.array([s.speaker == name for s in tests for name in split]))
    return Calibrated(system, float(slopes[0]), offset)


def train_condition(
    front_end: FrontEnd,
    training: Sequence[Segment],
    calibration: Sequence[Segment],
    ubm_settings: UbmSettings,
    extractor_settings: ExtractorSettings,
    plda_settings: PldaSettings,
) -> dict[str, Calibrated]:
    require(training, "every speaker is held out, so none is left to train on")
    rng, share = seeded("condition"), ubm_settings.max_frames / sum(len(segment.frames) for segment in training)
    ubm = train_ubm_on(np.vstack([s.frames[rng.random(len(s.frames)) < share] for s in training]), ubm_settings)
    counts, centred = stacked_statistics(ubm, [segment.frames for segment in training])
    extractor = Extractor.random(ubm.means.shape, extractor_settings, len(training))
    for _ in range(extractor_settings.num_iters):
        batches = ((counts[s : s + BATCH], centred[s : s + BATCH]) for s in range(0, len(counts), BATCH))
        extractor = extractor.maximise(extractor.accumulate(batches))
    backend = Backend.train(extractor.extract(counts, centred), np.array([s.speaker for s in training]), plda_settings)
    return {
        "gmm": calibrate(GmmSystem(front_end, ubm, ubm_settings.relevance), calibration),
        "ivector": calibrate(IvectorSystem(front_end, ubm, extractor, backend), calibration),
    }
