import numpy as np
import pytest
from helpers import ROOT, voice, wav
from hypothesis import given
from hypothesis import strategies as st
from pyroomacoustics.experimental import measure_rt60 as their_rt60
from scipy.signal import fftconvolve

from arasid import ArasidError
from arasid.audio.files import read_audio
from arasid.audio.filters import convolve
from arasid.frontend.mfcc import cepstra
from arasid.frontend.pipeline import Features, clean, model_frames
from arasid.frontend.settings import FrontEnd
from arasid.recipe.data.conf import read_conf
from arasid.recipe.steps.make_rooms import RoomSettings, simulate
from arasid.rooms import shoebox
from arasid.rooms.banks import Bank, bank_frames, wet_paths
from arasid.rooms.blind import rt_class
from arasid.rooms.plate import Plate
from arasid.rooms.response import measure_rt60, reverberate
from arasid.rooms.schroeder import schroeder_response
from arasid.rooms.shoebox import place, shoebox_response
from arasid.util.arrays import RATE, decibels, seeded

ROOM = (4, 7, 2.8)


def test_the_plate_equals_its_transfer_function():
    rate, size, c, g, d = 29_761, 2**18, 0.6, 0.3, 0.2
    z = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)

    def all_pass(k, c):
        return (c + z**k) / (1 + c * z**k)

    pole = np.exp(-2 * np.pi * 5000 / rate)
    fed = (1 - pole) / (1 - pole * z) * np.prod([all_pass(k, c) for k in (142, 107, 379, 277)], axis=0)
    lines = []
    for first, delay, second in ((672, 4453, 1800), (908, 4217, 2656)):
        damped = all_pass(first, -c) * z**delay * (1 - d) / (1 - d * z) * g
        lines.append((all_pass(first, -c), damped / (1 + c * z**second), damped * all_pass(second, c)))
    lap_a, lap_b = g * lines[0][2] * z**3720, g * lines[1][2] * z**3163
    a, b = (
        np.array(own) * fed * (1 + other) / (1 - lap_a * lap_b)
        for own, other in zip(lines, (lap_b, lap_a), strict=True)
    )
    left = b[0] * (z**266 + z**2974) - b[1] * z**1913 + b[2] * z**1996 - a[0] * z**1990 - a[1] * z**187 - a[2] * z**1066
    response = Plate(1 - g, c, 0, 5000, d).response(rate)
    np.testing.assert_allclose(response, 0.6 * np.fft.irfft(left)[: len(response)], atol=1e-6)


@pytest.mark.parametrize(("decay", "rt60", "gain_db"), [(0.2, 6.1, 5.5), (0.4, 2.7, 2.7), (0.8, 1.0, 0.5)])
def test_a_higher_decay_factor_gives_a_shorter_tail(decay, rt60, gain_db):
    response = Plate(decay, 0.5).response(RATE)
    assert measure_rt60(response, RATE) == pytest.approx(rt60, rel=0.05)
    assert decibels(response @ response) == pytest.approx(gain_db, abs=0.3)


@pytest.mark.parametrize(("kind", "size"), [("plate", 81), ("schroeder", 21), ("shoebox", 13), ("none", 1)])
def test_every_bank_gives_its_copies_under_one_mask(kind, size):
    bank = read_conf(ROOT / "conf/bank.conf", Bank, f"--kind={kind}")
    copies = list(bank_frames(voice(1, 1), FrontEnd(), bank))
    assert len(copies) == bank.size == len({copy.tobytes() for copy in copies}) == size
    assert len({copy.shape for copy in copies}) == 1


def test_mixing_after_the_stft_equals_mixing_the_audio():
    settings, bank = FrontEnd(warp=False, cmn=False), Bank(wet_dry_mix=(0.4,), decay_factor=(0.6,), diffusion=(0.2,))
    dry, voiced = clean(voice(1, 2), settings)
    mixed = (0.6 * dry + 0.4 * np.convolve(dry, wet_paths(bank, RATE)[0])[: len(dry)]).astype(np.float32)
    expected = model_frames(Features(cepstra(mixed, settings), voiced), settings)
    np.testing.assert_allclose(list(bank_frames(voice(1, 2), settings, bank))[1], expected, atol=5e-3)


@given(st.integers(1, 30_000), st.integers(1, 900), st.integers(0, 900))
def test_convolution_equals_numpys(count, taps, delay):
    samples, response, delay = seeded(count).normal(size=count), seeded(taps).normal(size=taps), delay % taps
    np.testing.assert_allclose(
        convolve(samples, response, delay), np.convolve(samples, response)[delay:][:count], atol=1e-3
    )


@pytest.mark.parametrize(("count", "taps", "delay"), [(600_000, 21_000, 5000), (4096, 4096, 0), (300_000, 90_000, 9)])
def test_long_convolutions_equal_scipys(count, taps, delay):
    samples, response = seeded(count).normal(size=count), seeded(taps).normal(size=taps) / taps**0.5
    expected = fftconvolve(samples, response)[delay:][:count]
    np.testing.assert_allclose(convolve(samples, response, delay), expected, atol=1e-5)


def test_rt60_of_an_exponential_decay():
    assert measure_rt60(10 ** (-3 * np.arange(2 * RATE) / (0.7 * RATE)), RATE) == pytest.approx(0.7, rel=1e-3)
    assert measure_rt60(schroeder_response(0.8, RATE), RATE) == pytest.approx(0.8, rel=0.05)


@pytest.mark.parametrize("rt60", [0.3, 0.6, 1.2])
def test_a_simulated_room_has_the_rt60_asked_for(rt60):
    first, second = (shoebox_response(ROOM, rt60, *place(ROOM, 2, seeded(1)), 5) for _ in range(2))
    assert their_rt60(first, RATE, decay_db=30) == pytest.approx(rt60, rel=0.1)
    np.testing.assert_array_equal(first, second)


def test_avilas_ten_rooms_are_within_a_tenth():
    rooms = simulate(read_conf(ROOT / "conf/rt_rooms.conf", RoomSettings, "--num-responses=1"))
    nominal = [0.39, 0.45, 0.55, 0.63, 0.75, 0.87, 1.04, 1.15, 1.41, 2.03]
    assert [their_rt60(response, RATE, decay_db=30) for _, _, response in rooms] == pytest.approx(nominal, rel=0.1)
    assert [rt_class(rt60) for rt60 in (0, 0.39, 0.7, 0.75, 1, 2.03)] == [0, 1, 1, 2, 3, 3]


def test_impossible_rooms_state_the_range_and_zero_is_dry():
    spots = place(ROOM, 2, seeded(1))
    for rt60 in (0.1, -1):
        with pytest.raises(ArasidError, match=r"0\.12 to 5 s"):
            shoebox_response(ROOM, rt60, *spots, 0)
    np.testing.assert_allclose(reverberate(voice(1, 1), shoebox_response(ROOM, 0, *spots, 0)), voice(1, 1), atol=1e-5)


def test_a_click_keeps_its_time_through_a_late_48_khz_response(tmp_path):
    response = 0.01 * seeded(0).normal(size=9600)
    response[[960, 960 + 4800]] = 0.9, 0.6
    click = np.eye(1, 2 * RATE, RATE, dtype=np.float32)[0]
    heard = reverberate(click, read_audio(wav(tmp_path / "r.wav", response, 48_000)))
    assert len(heard) == len(click)
    assert sorted(np.argsort(-heard)[:2]) == [RATE, RATE + 1600]
    assert np.abs(heard).max() <= 1.0001


def test_colouring_changes_the_spectrum_and_leaves_the_room():
    plain, coloured = (simulate(RoomSettings(distance=(3,), num_responses=3, colouring=db)) for db in (0, 6))
    edges = [100, 200, 400, 800, 1600, 3200, 6400]
    shapes = []
    for (_, _, room), (_, _, heard) in zip(plain, coloured, strict=True):
        before, after = (np.add.reduceat(np.abs(np.fft.rfft(r, 16000)) ** 2, edges) for r in (room, heard))
        shapes.append(10 * np.log10(after / before))
        assert measure_rt60(heard, 16000) == pytest.approx(measure_rt60(room, 16000), rel=0.25)
    assert 3 < np.std(shapes, axis=1).mean() < 12
    assert np.std(shapes[0] - shapes[1]) > 2


def test_a_random_room_is_drawn_again_if_its_placement_cannot_reach_the_rt60(monkeypatch):
    simulate, sizes = shoebox._simulate, []

    def first_room_rings_on(size, absorption, *place):
        sizes.append(size)
        return simulate(size, 0.1 if size == sizes[0] else absorption, *place)

    monkeypatch.setattr(shoebox, "_simulate", first_room_rings_on)
    assert measure_rt60(shoebox.random_room(seeded("again"), 0.3, 2), RATE) == pytest.approx(0.3, rel=0.1)
    assert sizes[-1] != sizes[0]
