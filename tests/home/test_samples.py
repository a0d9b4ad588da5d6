"""`Home` given samples in place of a file, and used from several threads."""

import array
import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from helpers import READERS, reader
from hypothesis import given
from hypothesis import strategies as st
from live import speech

from arasid import ArasidError, Home
from arasid.audio.samples import SampleReader
from arasid.util.arrays import RATE, seeded

FORMS = {
    "float64": lambda x: x,
    "float16": lambda x: x.astype(np.float16),
    "list": lambda x: x.tolist(),
    "int16": lambda x: (x * 2**15).astype(np.int16),
    "big-endian": lambda x: (x * 2**15).astype(">i2"),
    "int8": lambda x: (x * 2**7).astype(np.int8),
    "uint8": lambda x: (x * 2**7 + 128).astype(np.uint8),
    "list of 16-bit values": lambda x: (x * 2**15).astype(int).tolist(),
    "16 bits in int64": lambda x: (x * 2**15).astype(np.int64),
    "16 bits in int32": lambda x: (x * 2**15).astype(np.int32),
    "24 bits in int32": lambda x: (x * 2**23).astype(np.int32),
    "int32": lambda x: (x * 2**31).astype(np.int32),
}


@pytest.mark.parametrize("form", FORMS)
@given(st.integers(1, 64), st.integers(65, 200), st.booleans())
def test_every_type_and_shape_gives_the_same_samples(form, channels, count, transposed):
    sound = seeded(channels, count).integers(-100, 100, (count, channels)) / 128
    np.testing.assert_array_equal(SampleReader().read(FORMS[form](sound.T if transposed else sound)), sound)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros((40, 50)), "ambiguous"),
        (np.zeros((100, 160)), "over 64 channels"),
        (np.zeros((1, 1, 500)), "must be shaped"),
        ((RATE, np.zeros(500)), "must be an array"),
        (np.full(500, 2**40), "ambiguous scale"),
        (np.zeros(500, np.uint16), "ambiguous zero"),
        (np.r_[np.zeros(500), np.nan], "finite"),
        (np.zeros(500, complex), "integers or floats"),
        (bytes(500), "raw bytes"),
        (bytearray(500), "raw bytes"),
        (memoryview(bytes(500)), "raw bytes"),
        ((ctypes.c_char * 500)(), "raw bytes"),
        ([bytearray(500)] * 2, "raw bytes"),
        (None, "integers or floats"),
        ([], "no audio"),
    ],
)
def test_what_is_ambiguous_or_not_sound_is_refused(family, samples, message):
    with pytest.raises(ArasidError, match=message):
        family.identify(samples)


def test_the_pieces_of_one_signal_keep_its_scale_and_its_way_up():
    pieces = SampleReader()
    assert pieces.read(np.full((2, 100), 2**30, np.int32)).shape == (100, 2)
    np.testing.assert_array_equal(pieces.read(np.array([[1, 2], [3, 4]], np.int32)) * 2**31, [[1, 3], [2, 4]])
    with pytest.raises(ArasidError, match="2 channel"):
        pieces.read(np.zeros(100))


def test_a_stream_refuses_raw_bytes_and_takes_a_buffer_that_states_its_type(family):
    raw = bytearray(np.array([2**14, -(2**13)] * 50, np.int16).tobytes())
    with pytest.raises(ArasidError, match=r"numpy\.frombuffer"):
        family.stream().push(raw)
    for typed in (np.frombuffer(raw, "<i2"), memoryview(raw).cast("h"), array.array("h", raw)):
        assert SampleReader().read(typed).ravel().tolist() == [0.5, -0.25] * 50


@pytest.mark.parametrize("damage", ["{", None])
def test_a_stream_keeps_time_while_the_home_is_unreadable(home, caplog, damage):
    def last_answers(meanwhile):
        stream, listing = home.stream(), (path := home.path / "home.json").read_bytes()
        stream.push(np.zeros(RATE))
        meanwhile(path)
        assert [stream.push(np.zeros(RATE)) for _ in range(3)] == [[]] * 3
        path.write_bytes(listing)
        answers = stream.push(np.r_[np.zeros(2 * RATE), speech("ann", seconds=4)]) + stream.close()
        named = [answer for answer in answers if answer.speaker == "ann"]
        return named[0].start, named[-1].end

    expected = last_answers(lambda path: None)
    found = last_answers(lambda path: path.write_text(damage) if damage else path.unlink())
    assert found == pytest.approx(expected, abs=0.1) and found[0] > 5.9
    assert caplog.text.count("nobody is named until that is mended") == 1


def test_every_method_obeys_the_rate(home):
    def fast(samples):
        return (soxr.resample(samples, RATE, 22_050) * 2**15).astype(np.int64)[None]

    home.enroll("dee", fast(reader(READERS["guest"], 0, 30)), rate=22_050)
    clip = speech("guest", seconds=8)
    (plain,), (answer,) = home.identify(clip, whole=True), home.identify(fast(clip), whole=True, rate=22_050)
    assert (plain.speaker, answer.speaker, answer.end) == ("dee", "dee", plain.end)
    assert home.verify("dee", fast(clip), rate=22_050).extra["match"]
    assert Home.room(fast(clip), rate=22_050) == pytest.approx(Home.room(clip), abs=0.05)
    with pytest.raises(ArasidError, match="rate of 16 Hz"):
        home.identify(clip, rate=16)


def test_threads_share_a_home_while_its_members_change(home):
    clips = [speech(name, seconds=3) for name in ("ann", "bo", "cy", "guest")] * 4

    def scores(clip):
        return home.identify(clip, whole=True)[0].scores["ann"]

    alone = [scores(clip) for clip in clips[:4]] * 4
    with ThreadPoolExecutor(8) as pool:
        changes = [pool.submit(home.enroll, name, reader(READERS["guest"], 0, 6)) for name in ("dee", "eve")]
        changes.append(pool.submit(home.remove, "cy"))
        assert list(pool.map(scores, clips)) == pytest.approx(alone, abs=1e-3)
        for change in changes:
            change.result()
    assert list(home.list()) == ["ann", "bo", "dee", "eve"]
