"""Piped audio: its header, and the times that its samples are given. Writers and clocks are simulated."""

import io
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError
from arasid.audio.pcm import SAMPLE_BYTES, PcmDecoder, PcmFormat
from arasid.audio.pipe import GONE_S, POLL_S, Arrival, timed
from arasid.util.arrays import RATE, seeded

SOUND = seeded("pipe").uniform(-0.5, 0.5, (101, 3))


def encoded(samples=SOUND, rate=44_100, subtype="PCM_16", kind="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=kind)
    return file.getvalue()


def decoded(data, size=1 << 16):
    decoder = PcmDecoder(PcmFormat(RATE, 1, "PCM_16"))
    parts = [decoder.feed(data[at : at + size]).ravel() for at in range(0, len(data), size)]
    return np.concatenate([np.zeros(0), *parts]), decoder.format


@given(st.sampled_from(list(SAMPLE_BYTES)), st.sampled_from(["WAV", "WAVEX", "RF64"]), st.integers(1, 700))
def test_a_piped_wav_gives_the_files_samples_however_it_is_cut_up(subtype, kind, size):
    data = encoded(subtype=subtype, kind=kind)
    samples, found = decoded(data, size)
    assert found == PcmFormat(44_100, 3, subtype)
    expected = soundfile.read(io.BytesIO(data), dtype="float32")[0].ravel()
    np.testing.assert_array_equal(samples, expected)


@pytest.mark.parametrize("claimed", [0, 60, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_header_with_the_wrong_length_is_read_to_the_end(claimed):
    data = encoded()
    np.testing.assert_array_equal(decoded(data[:40] + struct.pack("<I", claimed) + data[44:])[0], decoded(data)[0])


@given(st.sampled_from(["PCM_16", "PCM_24"]), st.integers(1, 700))
def test_tags_and_the_headers_of_joined_files_are_not_sound(subtype, size):
    data = encoded(subtype=subtype)
    joined = data + b"LIST" + struct.pack("<I", 5) + b"INFOx\0" + data + data
    np.testing.assert_array_equal(decoded(joined, size)[0], np.tile(decoded(data)[0], 3))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (encoded(kind="FLAC"), "not raw or WAV"),
        (encoded(subtype="VORBIS", kind="OGG"), "not raw or WAV"),
        (encoded(SOUND[:, 0], subtype="IMA_ADPCM"), "compressed"),
        (encoded() + encoded(rate=8000), "differ"),
    ],
    ids=["flac", "ogg", "adpcm", "two rates"],
)
def test_what_cannot_be_obeyed_is_refused(data, message):
    with pytest.raises(ArasidError, match=message):
        decoded(data)


@given(st.integers(0, 50), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_is_read_or_refused(at, noise):
    data = encoded()
    with suppress(ArasidError):
        assert len(decoded(data[:at] + noise + data[at + len(noise) :], 64)[0]) <= len(data)


def heard(pieces, began=0.0, busy=(0, 0)):
    """`pieces` are (when spoken, when sent) for each tenth of a second. We do not read while `busy`.

    Returns the error in each one's time, and when those after a gap were spoken.
    """

    def arrivals():
        now = 0.0
        for spoken, sent in pieces:
            if busy[0] <= now < busy[1]:
                now = busy[1]
            empty_since = now
            while (now := min(now + POLL_S, max(now, sent))) < sent:
                yield Arrival(np.zeros((0, 1)), 0, now, now - empty_since)
            yield Arrival(np.full((1, 1), spoken), 0.1, now, now - empty_since)

    blocks = [block for block in timed(arrivals(), began) if len(block.samples)]
    assert [block.samples[0, 0] for block in blocks] == [spoken for spoken, _ in pieces]
    return np.array([b.time - b.samples[0, 0] for b in blocks]), [b.samples[0, 0] for b in blocks if b.after_gap]


def live(start, end, not_before=0.0):
    return [(tenth / 10, max(tenth / 10 + 0.1, not_before)) for tenth in range(10 * start, 10 * end)]


@given(st.integers(2, 40), st.integers(0, 40))
def test_a_stall_shifts_no_time_and_parts_speech_only_where_audio_was_lost(stall, kept):
    lost = max(0, stall - kept)
    errors, gaps = heard(live(0, 7) + live(7 + lost, 60, 7 + stall))
    assert np.abs(errors).max() < 0.2
    assert gaps == [7 + lost] * (lost > 1) or lost == 1


def test_a_backlog_that_comes_at_only_twice_the_pace_keeps_its_times():
    errors, gaps = heard(live(0, 5) + [(spoken, max(sent, 17 + (spoken - 5) / 2)) for spoken, sent in live(5, 50)])
    assert np.abs(errors).max() < 0.2
    assert not gaps


def test_a_recorder_that_overran_while_we_were_held_up_lost_what_came_after_its_buffer():
    errors, gaps = heard(live(0, 7) + live(20, 30), busy=(5, 20))
    assert np.abs(errors).max() < 0.2
    assert gaps == [20]


def test_a_writer_that_starts_late_or_sends_in_bursts():
    errors, gaps = heard([(spoken, spoken // 5 * 5 + 5) for spoken, _ in live(10, 60)])
    assert np.abs(errors).max() < 0.2
    assert not gaps


def test_a_recording_runs_at_its_own_pace_however_fast_or_slowly_it_is_read():
    for busy in ((0, 0), (0.1, 100)):
        errors, gaps = heard([(spoken, 0.1) for spoken, _ in live(0, 60)], busy=busy)
        assert np.abs(errors).max() < 0.2
        assert not gaps


@pytest.mark.parametrize("pace", [0.998, 1.002])
def test_a_sound_cards_clock_does_not_drift_from_the_walls(pace):
    errors, gaps = heard([(spoken * pace, sent * pace) for spoken, sent in live(0, 2000)])
    assert np.abs(errors).max() < 0.7
    assert not gaps


def test_a_long_stall_says_that_the_source_has_gone():
    ticks = [Arrival(np.zeros((0, 1)), 0, second, second) for second in range(1, 3 * GONE_S)]
    assert [len(block.samples) for block in timed(iter([Arrival(np.ones((1, 1)), 0.1, 0.1, 0), *ticks]), 0)] == [1, 0]
