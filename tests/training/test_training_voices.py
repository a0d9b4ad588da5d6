"""What the built-in networks learn from."""

import numpy as np
import pytest
from scipy.signal import lfilter

from arasid.training.backends import train_builtin_backend
from arasid.training.sounds import any_sound, set_aside
from arasid.training.voices import TRACT_SCALES, Voices, scale_formants, without_pauses
from arasid.util.arrays import RATE, seeded

PITCH, FORMANT = 100, 1500


def vowel(seconds=2):
    pulses = np.arange(seconds * RATE) % (RATE // PITCH) == 0
    samples = lfilter([1], [1, -2 * 0.96 * np.cos(2 * np.pi * FORMANT / RATE), 0.96**2], pulses - pulses.mean())
    return (samples / np.abs(samples).max()).astype(np.float32)


def pitch_and_formant(samples):
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), RATE * 4)) ** 2
    lags = np.fft.irfft(np.sqrt(power))
    return RATE / (90 + lags[90:230].argmax()), np.average(np.fft.rfftfreq(RATE * 4, 1 / RATE), weights=power**2)


def test_formants_move_and_the_pitch_stays():
    scales = (0.84, 1, 1.1)
    for scale, samples in zip(scales, scale_formants(vowel(), scales), strict=True):
        assert pitch_and_formant(samples) == pytest.approx((PITCH, scale * FORMANT), rel=0.04)


def test_a_speed_sets_the_formants_whatever_the_pitch():
    voices, rng = Voices([(scale_formants(vowel(), TRACT_SCALES) * 8000).astype(np.int16)], ["a"]), seeded("say")
    pitches, formants = np.transpose([pitch_and_formant(voices.say(0, 1.1, rng, RATE)) for _ in range(30)])
    assert formants == pytest.approx(np.full(30, 1.1 * FORMANT), rel=0.04)
    assert set(np.round(pitches, -1)) == {100, 110, 130}


def test_a_group_is_different_people_of_one_corpus():
    voices, rng = Voices([np.zeros((3, 100 * (n + 1))) for n in range(10)], list("aaaaabbbbb")), seeded("groups")
    groups = [voices.draw_group(rng, 4) for _ in range(40)]
    assert all(len(set(group)) == 4 and len(set(group // 5)) == 1 for group in groups)
    assert {group[0] // 5 for group in groups} == {0, 1}


def test_pauses_are_cut_and_speech_is_kept():
    samples = np.tile(np.pad(vowel(1), (0, RATE)), 3) + 1e-3 * seeded("hiss").standard_normal(6 * RATE, np.float32)
    kept = without_pauses(samples)
    assert len(kept) / RATE == pytest.approx(3.4, abs=0.1)
    assert np.square(kept).sum() == pytest.approx(np.square(samples).sum(), rel=1e-3)


def test_every_sound_has_its_length_and_is_finite():
    rng = seeded("sounds")
    for count in rng.integers(RATE // 2, 2 * RATE, 25):
        sound = any_sound(rng, int(count), [vowel(1)])
        assert sound.shape == (count,) and sound.std() <= 1.001


def test_no_recording_both_trains_the_detector_and_tests_it():
    assert set_aside("abcdefghi") == (list("abcefgi"), list("dh"))


def test_voiceprints_lose_what_a_corpus_shares_and_scores_centre_on_the_crowded_one():
    rng, speakers = seeded("corpora"), np.repeat(np.arange(40), 4)
    vectors = rng.normal(0, 0.1, (40, 20))[speakers] + rng.normal(0, 0.02, (160, 20))
    vectors[:80, 0] += 1
    backend = train_builtin_backend(vectors.astype(np.float32), speakers, speakers // 20, 3, 3)
    assert backend.mean[0] == pytest.approx(1, abs=0.1)
    prints = backend.voiceprints(vectors[::4])
    assert abs((prints[:20] @ prints[:20].T)[np.triu_indices(20, 1)].mean()) < 0.1
