from dataclasses import replace

import numpy as np
import pytest
import scipy
from helpers import ROOT, voice, wav
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import norm, rankdata

from arasid.audio.p56 import THRESHOLDS, _active_counts, active_level
from arasid.frontend.cleaning import band_pass, fingerprint, reduce_noise
from arasid.frontend.mfcc import cepstra
from arasid.frontend.pipeline import deltas, extract, model_frames
from arasid.frontend.quality import NoiseTracker, measure_quality
from arasid.frontend.settings import FrontEnd
from arasid.frontend.spectrum import spectrum_blocks
from arasid.frontend.vad import voiced_frames
from arasid.frontend.warping import warp
from arasid.recipe.data.conf import read_front_end
from arasid.util.arrays import RATE, decibels

PAPER = FrontEnd()


def tone(hertz, seconds=2, size=0.5):
    return (size * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


def hiss(seconds, size, seed=0):
    return size * np.random.default_rng(seed).standard_normal(round(seconds * RATE), np.float32)


@pytest.mark.parametrize("hertz", [40, 100, 700, 3500, 6000])
def test_band_pass_follows_the_third_order_butterworth_formula(hertz):
    low, high, here = np.tan(np.pi * np.array([100, 3500, hertz]) / RATE)
    expected = -decibels(1 + ((here**2 - low * high) / (here * (high - low))) ** 6)
    assert decibels(band_pass(tone(hertz), PAPER)[RATE:].var() / 0.125) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("low", "high"), [(100, 3500), (20, 7900), (900, 1000)])
def test_band_pass_equals_scipys_recursion(low, high):
    samples, sections = voice(1, 2), scipy.signal.butter(3, [low, high], "bandpass", fs=16_000, output="sos")
    filtered = band_pass(samples, FrontEnd(band_pass_low=low, band_pass_high=high))
    np.testing.assert_allclose(filtered, scipy.signal.sosfilt(sections, samples), atol=1e-6)


def test_htk_cepstra_equal_the_textbook_formulas():
    samples = voice(1, 1)
    frame = (samples / np.abs(samples).max())[1600:2000].astype(float) * 32768
    frame = np.append(0.03 * frame[0], frame[1:] - 0.97 * frame[:-1]) * np.hamming(400)
    mels = 2595 * np.log10(1 + np.arange(257) * RATE / 512 / 700)
    edges = np.linspace(*(2595 * np.log10(1 + np.array([100, 3500]) / 700)), 22)
    outputs = [np.abs(np.fft.rfft(frame, 512)) @ np.interp(mels, edges[j : j + 3], [0, 1, 0]) for j in range(20)]
    expected = [
        (1 + 11 * np.sin(np.pi * i / 22)) * 0.1**0.5 * np.log(outputs) @ np.cos(np.pi * i / 20 * (np.arange(20) + 0.5))
        for i in range(13)
    ]
    np.testing.assert_allclose(cepstra(samples, PAPER)[10], expected, atol=2e-3)


def test_cepstra_leave_the_magnitudes_that_they_are_given():
    samples, settings = voice(1, 1), replace(PAPER, style="kaldi")
    magnitudes = np.abs(np.concatenate(list(spectrum_blocks(samples, settings))))
    for _ in range(2):
        np.testing.assert_allclose(cepstra(samples, settings, magnitudes), cepstra(samples, settings), atol=1e-4)


def test_deltas_of_a_ramp_are_its_slope():
    np.testing.assert_allclose(deltas(3.0 * np.arange(20)[:, None])[2:-2], 3)


@given(st.integers(1, 1300), st.sampled_from([3, 31, 301]))
def test_warping_is_the_normal_quantile_of_the_rank_among_zero_padded_neighbours(count, window):
    frames = np.random.default_rng(count).integers(-20, 20, (count, 2)).astype(np.float32)
    padded, warped = np.pad(frames, ((window // 2, window // 2), (0, 0))), warp(frames, window)
    for t in {0, count // 2, count - 1}:
        ranks = rankdata(padded[t : t + window], axis=0)[window // 2]
        np.testing.assert_allclose(warped[t], norm.ppf((ranks - 0.5) / window), atol=1e-5)


def test_warping_tells_apart_values_that_differ_in_their_last_bits():
    frames = np.float32(1 + 2**-22 * np.random.default_rng(0).permutation(2500))[:, None]
    padded = np.pad(frames[:, 0], 150)
    ranks = np.array([rankdata(padded[t : t + 301])[150] for t in range(len(frames))])
    np.testing.assert_allclose(warp(frames, 301)[:, 0], norm.ppf((ranks - 0.5) / 301), atol=1e-5)


def test_the_conf_files_give_the_papers_dimensions():
    assert read_front_end(ROOT / "conf/frontend.conf") == PAPER
    for settings, size in ((PAPER, 39), (read_front_end(ROOT / "conf/frontend_avila.conf"), 60)):
        assert model_frames(extract(voice(1, 2), settings), settings).shape[1] == size


@pytest.mark.parametrize("name", ["frontend", "frontend_avila"])
def test_features_do_not_depend_on_the_level(name):
    settings = read_front_end(ROOT / f"conf/{name}.conf")
    loud, quiet = (extract(gain * voice(2, 3), settings) for gain in (1, 1 / 32))
    np.testing.assert_array_equal(loud.voiced, quiet.voiced)
    np.testing.assert_allclose(loud.static, quiet.static, atol=1e-2)


@given(st.integers(0, 3000), st.sampled_from([0, 0.1]))
def test_any_length_gives_finite_frames(count, size):
    features = extract(hiss(count / RATE, size), PAPER)
    assert len(features.static) == len(features.voiced) == max(0, (count - 400) // 160 + 1)
    assert np.isfinite(model_frames(features, PAPER)).all()


def test_speech_from_sample_zero_is_found_and_the_noise_after_it_is_not():
    voiced = voiced_frames(np.pad(voice(3, 2), (0, 2 * RATE)) + hiss(4, 0.01), PAPER)
    assert voiced[:30].all()
    assert voiced[:190].mean() > 0.75
    assert not voiced[230:].any()


@pytest.mark.parametrize(
    "sound",
    [np.zeros(3 * RATE, np.float32), hiss(3, 0.2), tone(100, 3) + hiss(3, 0.01), np.full(3 * RATE, 0.3, np.float32)],
)
def test_steady_sounds_are_not_speech(sound):
    assert measure_quality(sound).speech_seconds < 0.2


def test_the_gate_lowers_noise_and_keeps_speech():
    speech = np.pad(voice(3, 2), (0, 2 * RATE))
    noisy = speech + hiss(4, 0.02)
    cleaned = reduce_noise(noisy, PAPER)
    assert decibels(cleaned[-RATE:].var() / noisy[-RATE:].var()) < -9
    assert np.var(cleaned - speech) < 0.5 * np.var(noisy - speech)
    np.testing.assert_allclose(reduce_noise(noisy, replace(PAPER, noise_reduction_db=0)), noisy, atol=1e-5)


def test_a_given_fingerprint_is_used_in_place_of_the_pauses(tmp_path):
    wav(tmp_path / "room.wav", hiss(2, 0.001), subtype="FLOAT")
    (tmp_path / "f.conf").write_text("--noise-fingerprint=room.wav")
    settings, steady = read_front_end(tmp_path / "f.conf"), tone(500)
    assert settings.noise_fingerprint == pytest.approx(fingerprint(hiss(2, 0.001), PAPER))
    assert reduce_noise(steady, settings).std() > 0.9 * steady.std()
    assert reduce_noise(steady, PAPER).std() < 0.4 * steady.std()


def test_p56_gives_a_tones_level():
    assert active_level(tone(1000, 20, 0.1), RATE) == pytest.approx(-23.01, abs=0.03)
    assert active_level(np.zeros(RATE, np.float32), RATE) == -100


def test_p56_leaves_out_a_gated_tones_silence_but_for_the_hangover():
    gated = np.tile(np.append(tone(1000, 2, 0.1), np.zeros(2 * RATE, np.float32)), 4)
    # Each burst counts for 2 s, less 0.024 s of rise, plus 0.094 s of fall to the threshold and 0.2 s of hangover.
    assert active_level(gated, RATE) == pytest.approx(-23.01 + decibels(2 / 2.27), abs=0.05)


@pytest.mark.parametrize("hangover", [0, 7, 1600])
def test_p56_counts_each_sample_within_the_hangover_of_one_that_reaches_a_threshold(hangover):
    samples, pole = np.append(voice(1, 2), [0] * 3000 + [1] * 50).astype(np.float32), 0.98
    envelope = lfilter([(1 - pole) ** 2], [1, -2 * pole, pole**2], np.abs(samples))
    expected = [(np.convolve(envelope >= own, np.ones(hangover + 1))[: len(samples)] > 0).sum() for own in THRESHOLDS]
    assert _active_counts(samples, pole, hangover, THRESHOLDS).tolist() == expected


def test_the_noise_tracker_follows_a_fan_that_starts():
    tracker = NoiseTracker()
    tracker.update(hiss(5, 0.001))
    assert tracker.level_dbfs == pytest.approx(-60, abs=1)
    fan = hiss(5, 0.03, 1)
    assert measure_quality(fan, tracker.update(fan)).speech_seconds == 0
    assert tracker.level_dbfs == pytest.approx(-30.5, abs=1)
    talk = hiss(5, 0.03, 2) + voice(1, 5)
    assert measure_quality(talk, tracker.update(talk)).speech_seconds > 3
