"""Where there is speech, where two talk at once, and where the talker may change."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from arasid.diarization.sound import FRAME, Sound
from arasid.frontend.vad import moving_max
from arasid.models.onnx import OnnxNetwork
from arasid.storage import folders
from arasid.storage.names import stored
from arasid.systems.shipped import SHIPPED
from arasid.util.arrays import RATE, Array

COLUMNS = SPEECH, POSTERIOR, OVERLAP, CHANGE, PITCH = range(5)
"""The columns of an activity, which has a row for each frame. SPEECH is the decision, and POSTERIOR its chance."""

NETWORK_STEP, NETWORK_FIELD = 270, 991  # samples
# The network's classes: nobody, A, B, C, AB, AC, BC. Its letters hold within one window only.
TALKERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
# Across a room the network doubts an eighth of real speech. So a sound needs a low posterior, and a pitched one less.
SURE_ALONE, SURE_WITH_SOUND, SURE_WITH_PITCH = 0.85, 0.3, 0.05
CLEAR_PITCH = 0.5
OWN_SURE, OWN_SURE_NEAR_SPEECH, NEAR_FRAMES = 0.5, 0.1, 25
OWN_OVERLAP_POWER = 8  # overlap is far rarer in a home than in its training
TAIL = 2  # frames of each utterance are the room's, on average
CHANGE_FRAMES = 12


@stored("speech-detector", "network")
@dataclass(frozen=True)
class SpeechDetector:
    """Our own small network, which counts the talkers in each frame of a `Sound`. It hears no change of talker."""

    network: Array
    """The bytes of its ONNX file."""

    @cached_property
    def _onnx(self) -> OnnxNetwork:
        return OnnxNetwork(self.network, "the speech detector")

    def activity(self, samples: Array, sound: Sound) -> Array:
        """As `SegmentationNetwork`'s."""
        (logits,) = self._onnx.session().run(None, {"x": sound.spectra[None, -(len(samples) // FRAME) :]})[0]
        nobody, _, several = np.exp(logits - np.logaddexp.reduce(logits))
        posterior, count = 1 - nobody, len(nobody)
        sure = np.convolve(posterior > OWN_SURE, np.ones(TAIL + 1))[:count] > 0  # it leaves the room's tail out
        # It doubts faint words and, having learnt from read speech, takes a held "um" for a note.
        doubted = (posterior > OWN_SURE_NEAR_SPEECH) | (moving_max(sound.pitch, 2)[-count:] > CLEAR_PITCH)
        speech = sure | (sound.heard[-count:] & doubted & moving_max(posterior > SURE_ALONE, NEAR_FRAMES))
        columns = speech, posterior, several**OWN_OVERLAP_POWER, np.zeros(count), sound.pitch[-count:]
        return np.column_stack(columns).astype(np.float32)


@cache
def shipped_detector() -> SpeechDetector:
    return folders.load(SHIPPED / "speech", SpeechDetector)


@dataclass(frozen=True)
class SegmentationNetwork:
    """pyannote's segmentation-3.0 (Plaquet and Bredin, 2023), as the bytes of its ONNX file."""

    content: bytes

    @cached_property
    def _onnx(self) -> OnnxNetwork:
        return OnnxNetwork(self.content, "the segmentation network")

    def posteriors(self, samples: Array) -> Array:
        """Each class's probability (frames, 7) for up to 10 s of `samples` (samples,)."""
        padded = np.pad(samples / np.abs(samples).max(initial=1e-9), (0, max(0, RATE - len(samples))))
        (logs,) = self._onnx.session().run(None, {"input_values": padded[None, None].astype(np.float32)})[0]
        centres = (np.arange(len(samples) // FRAME) + 0.5) * FRAME
        return np.exp(
            logs[np.clip(np.rint((centres - NETWORK_FIELD / 2) / NETWORK_STEP).astype(int), 0, len(logs) - 1)]
        )

    def activity(self, samples: Array, sound: Sound) -> Array:
        """Shaped (frames, columns). `sound` ends where `samples` do, and may begin earlier."""
        posteriors = self.posteriors(samples)
        posterior, rows, reach = 1 - posteriors[:, 0], np.arange(len(posteriors)), CHANGE_FRAMES
        least = np.where(sound.near_pitch(CLEAR_PITCH), SURE_WITH_PITCH, SURE_WITH_SOUND)
        speech = posterior > np.where(sound.heard, least, SURE_ALONE)[-len(posterior) :]
        totals = np.cumsum(np.pad(posteriors @ TALKERS, ((reach + 1, reach), (0, 0))), axis=0)
        sides = (totals[rows + shift + reach] - totals[rows + shift] for shift in (0, reach))
        before, after = (side / (side.sum(axis=1, keepdims=True) + 0.5) for side in sides)
        change = before.sum(axis=1) * after.sum(axis=1) - (before * after).sum(axis=1)
        columns = speech, posterior, posteriors[:, 4:].sum(axis=1), change, sound.pitch[-len(rows) :]
        return np.column_stack(columns).astype(np.float32)
