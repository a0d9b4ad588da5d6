"""Finding speech."""

import numpy as np
import pytest
from helpers import READERS, reader
from hypothesis import given
from hypothesis import strategies as st

from arasid.audio.files import audio_files, read_audio
from arasid.diarization.segmenter import Steps
from arasid.diarization.sound import FRAME, Sound, spectra_of
from arasid.diarization.speech import SPEECH, shipped_detector
from arasid.training.sounds import set_aside
from arasid.training.voices import without_pauses
from arasid.util.arrays import RATE, seeded


def own_speech(samples):
    samples = samples.astype(np.float32)
    return shipped_detector().activity(samples, Sound(spectra_of(samples[:, None])[0]))[:, SPEECH]


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("gain", [0.003, 1])
def test_our_detector_takes_a_voice_for_speech_and_neither_a_rustle_nor_a_hum(corpus, name, gain):
    rng, time = seeded(name), np.arange(10 * RATE) / RATE
    speech = np.pad(without_pauses(reader(READERS[name], 1, 8))[: 2 * RATE], (RATE, 7 * RATE))
    rustle = np.convolve(rng.normal(size=len(time)), np.hanning(9) / 2, "same") * (np.abs(time - 6) < 1)
    hum = sum(np.sin(order * 2 * np.pi * 100 * time) / order for order in range(1, 12))
    found = own_speech(gain * (speech / speech.std() / 2 + rustle + 0.05 * hum + 0.02 * rng.normal(size=len(time))) / 9)
    assert found[RATE // FRAME : 3 * RATE // FRAME].mean() > 0.9
    assert found[7 * RATE // 2 // FRAME :].mean() < 0.05


def test_sounds_that_our_detector_never_heard_make_no_voice(family, corpus):
    """Music, dogs, babies, clocks, sneezes and machines. Taking any pitch for speech lets half of it through."""
    _, unheard = set_aside(audio_files(corpus / "noise/train"))
    sounds = [read_audio(path)[: 10 * RATE] for path in [*unheard, *audio_files(corpus / "noise/test")[1:]]]
    spoken = [own for sound in sounds for own in family.identify(sound) if own.decision != "no_speech"]
    assert sum(own.end - own.start for own in spoken) < 0.04 * sum(map(len, sounds)) / RATE


@given(st.lists(st.integers(0, 30), max_size=8))
def test_steps_keep_every_sample(sizes):
    samples, steps = np.arange(sum(sizes))[:, None], Steps(7)
    made = [step for block in np.split(samples, np.cumsum(sizes, dtype=int)) for step in steps.push(block)]
    assert {len(step) for step in made} <= {7}
    np.testing.assert_array_equal(np.concatenate([samples[:0], *made, *steps.rest()]), samples)
