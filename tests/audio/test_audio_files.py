"""What FFmpeg plays is read whole, at the times that a player shows. Each second of these files has its own pitch."""

import io
import logging
import socket
import struct
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from helpers import SHARED, need, voice
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError, Home
from arasid.audio.files import audio_seconds, open_audio, read_audio, read_channels
from arasid.audio.timeline import JITTER_S, Timeline
from arasid.home import sources
from arasid.util.arrays import RATE


def tone(second, rate):
    return (0.3 * np.sin(2 * np.pi * (300 + 100 * second) * np.arange(rate) / rate)).astype(np.float32)


def heard(samples):
    """Which tone fills each second, near its start and near its end, or None for silence."""

    def pitch(part):
        return round(np.abs(np.fft.rfft(part)).argmax() / 10 - 3) if part.std() > 0.05 else None

    pairs = [
        {pitch(samples[round((second + at) * RATE) :][: RATE // 10]) for at in (0.2, 0.75)}
        for second in range(round(len(samples) / RATE))
    ]
    return [pair.pop() if len(pair) == 1 else pair for pair in pairs]


class Pipe(io.BytesIO):
    """A muxer cannot go back in it to write the length."""

    def seekable(self):
        return False

    seek = tell = None


def add_tones(container, track, seconds, *, stamps=None):
    rate, layout = track.codec_context.sample_rate, track.codec_context.layout
    for second, stamp in zip(seconds, stamps or range(len(seconds)), strict=True):
        frame = av.AudioFrame.from_ndarray(np.repeat(tone(second, rate), layout.nb_channels)[None], "flt", layout.name)
        frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), stamp * rate
        container.mux(track.encode(frame))
    container.mux(track.encode(None))


def encoded(form, codec, seconds=range(4), rate=16_000, layout="mono", *, piped=False, stamps=None, **options):
    with av.open(buffer := Pipe() if piped else io.BytesIO(), "w", format=form, options=options) as container:
        add_tones(container, container.add_stream(codec, rate=rate, layout=layout), seconds, stamps=stamps)
    return buffer.getvalue()


def by_libsndfile(form, subtype, seconds=range(4), rate=16_000, **options):
    samples = np.concatenate([tone(second, rate) for second in seconds])
    soundfile.write(buffer := io.BytesIO(), samples, rate, subtype, format=form, **options)
    return buffer.getvalue()


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("arasid"), "handlers", [caplog.handler])  # a step may have set its own
    return caplog


@pytest.fixture
def check(tmp_path, warnings):
    """Asserts the tones in a file, as bytes and on disk, its measured length, and the warning or that there is none."""

    def check(content, tones, warning=""):
        # A name that is not UTF-8 must stay out of the captured log, which pytest-xdist could not pass on.
        (path := tmp_path / ("café 100%d" if warning else "caf\udce9 100%d")).write_bytes(content)
        samples = read_audio(path)
        assert heard(samples) == list(tones)
        assert warning in warnings.text if warning else not warnings.text
        assert np.array_equal(samples, read_audio(content))
        if not warning:
            assert audio_seconds(path) == pytest.approx(len(samples) / RATE, abs=0.1)

    return check


@pytest.mark.parametrize(
    ("form", "codec", "options"),
    [
        ("ogg", "flac", {}),
        ("caf", "alac", {}),
        ("ipod", "alac", {"layout": "stereo"}),
        ("ipod", "aac", {"rate": 48_000, "layout": "7.1"}),
        ("flac", "flac", {"piped": True}),
        ("wav", "pcm_s16le", {"piped": True}),
        ("wav", "pcm_s24le", {"rf64": "always"}),
        ("wav", "adpcm_ima_wav", {}),
        ("webm", "libopus", {"piped": True, "rate": 48_000}),
        ("ogg", "libopus", {}),
        ("mpegts", "mp2", {"rate": 32_000}),
        ("adts", "aac", {}),
        ("wv", "wavpack", {}),
        ("mp3", "libmp3lame", {"rate": 44_100}),
    ],
)
def test_formats(check, form, codec, options):
    check(encoded(form, codec, **options), range(4))


@pytest.mark.parametrize(
    ("form", "subtype", "channels"),
    [
        *(("WAV", subtype, 2) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")),
        *((form, "PCM_16", 1) for form in ("AIFF", "AU", "CAF", "NIST", "W64", "RF64")),
        ("FLAC", "PCM_24", 8),
        ("WAV", "PCM_16", 9),
        ("WAVEX", "PCM_16", 64),
    ],
)
def test_every_sample_of_every_channel_is_what_libsndfile_reads(form, subtype, channels):
    noise = np.random.default_rng(0).uniform(-1, 1, (20_001, channels))
    soundfile.write(buffer := io.BytesIO(), noise, RATE, subtype, format=form)
    expected, _ = soundfile.read(io.BytesIO(buffer.getvalue()), dtype="float32", always_2d=True)
    np.testing.assert_array_equal(read_channels(buffer.getvalue()), expected)


@pytest.mark.parametrize(
    ("form", "codec"), [("wav", "pcm_s16le"), ("flac", "flac"), ("ogg", "flac"), ("matroska", "flac"), ("ipod", "alac")]
)
def test_tags_that_are_not_utf8_are_harmless(check, form, codec):
    with av.open(buffer := io.BytesIO(), "w", format=form) as container:
        track = container.add_stream(codec, rate=16_000, layout="mono")
        container.metadata["title"] = track.metadata["title"] = "Jos# sings"
        add_tones(container, track, range(4))
    content = bytearray(buffer.getvalue().replace(b"Jos# sings", b"Jos\xe9 sings"))
    assert content != buffer.getvalue()
    if form == "ogg":
        reseal_ogg_page(content, content.rindex(b"OggS", 0, content.index(b"Jos\xe9")))
    check(bytes(content), range(4))


def reseal_ogg_page(content, start):
    content[start + 22 : start + 26], crc = bytes(4), 0
    for byte in content[start : content.index(b"OggS", start + 1)]:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1) ^ (0x104C11DB7 * (crc >> 31))
    content[start + 22 : start + 26] = struct.pack("<I", crc)


def test_an_mp3_of_variable_rate_with_no_length_header(check):
    loud = np.random.default_rng(0).uniform(-0.05, 0.05, 44_100) + tone(0, 44_100)
    soundfile.write(buffer := io.BytesIO(), np.r_[loud, *(tone(n, 44_100) for n in range(1, 6))], 44_100, format="MP3")
    with av.open(io.BytesIO(buffer.getvalue())) as container:
        content = b"".join(map(bytes, container.demux()))
    assert abs(open_audio(content).seconds - 6) > 1
    check(content, range(6))


@pytest.mark.parametrize(
    "part",
    [
        lambda seconds: by_libsndfile("OGG", "VORBIS", seconds),
        lambda seconds: by_libsndfile("OGG", "OPUS", seconds),
        lambda seconds: encoded("mpegts", "mp2", seconds, 32_000),
    ],
)
def test_joined_files(check, part):
    check(part([0, 1]) + part([2]) + part([3, 4]), range(5))


def test_a_change_of_rate_and_of_channels(check):
    parts = (([0], 8000, "mono"), ([1], 44_100, "stereo"), ([40], 48_000, "mono"))  # the last is above 4 kHz
    check(b"".join(encoded("adts", "aac", *part) for part in parts), [0, 1, 40])


def test_a_gap_keeps_its_length(check):
    check(encoded("matroska", "pcm_s16le", stamps=[0, 1, 4, 5]), [0, 1, None, None, 2, 3], "at 2.0-4.0 s")


def video(form, *tracks):
    """Six seconds of black, with a track for each list of the seconds in which it sounds."""
    with av.open(buffer := io.BytesIO(), "w", format=form) as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16)
        sounds = [container.add_stream("aac", rate=16_000, layout="mono") for _ in tracks]
        for _ in range(6):
            container.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        for sound, seconds in zip(sounds, tracks, strict=True):
            add_tones(container, sound, seconds, stamps=seconds)
    return buffer.getvalue()


@pytest.mark.parametrize("form", ["mp4", "matroska"])
def test_a_late_track_and_one_that_ends_before_the_picture(check, form):
    check(video(form, [2, 3]), [None, None, 2, 3])


def test_the_default_track_is_read(check):
    content = bytearray(video("mp4", [0], [0, 1, 2]))
    _, first, second = (at + 7 for at in range(len(content)) if content[at : at + 4] == b"tkhd")
    content[first], content[second] = content[second], content[first]  # the flags that say which is enabled
    check(bytes(content), range(3))


def test_a_video_with_no_sound_says_so():
    with pytest.raises(ArasidError, match="film: has no audio track"):
        read_audio(video("mp4"), name="film")


def test_the_silence_frames_of_a_memo_are_no_damage(warnings):
    speech = b"".join(b"\x3c" + np.random.default_rng(n).bytes(31) for n in range(50))
    pause = b"\x44" + bytes(5) + b"\x7c" * 49  # one frame that describes the noise, and then empty ones
    seconds = read_audio(b"#!AMR\n" + 2 * (speech + pause)).reshape(4, RATE)
    assert [bool(second.any()) for second in seconds] == [True, False, True, False]
    assert not warnings.text


@pytest.mark.parametrize(("form", "codec"), [("ipod", "aac"), ("flac", "flac")])
def test_a_hole_is_named_and_moves_nothing(check, form, codec):
    content = bytearray(encoded(form, codec))
    with av.open(io.BytesIO(content)) as container:
        packet = next(packet for packet in container.demux() if packet.pts * packet.time_base > 2.4)
        content[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    check(bytes(content), range(4), "missing or damaged at 2.")


@pytest.mark.parametrize(
    ("form", "codec"),
    [("wav", "pcm_s16le"), ("aiff", "pcm_s16be"), ("flac", "flac"), ("mp3", "mp3"), ("webm", "libopus")],
)
def test_a_cut_file_keeps_its_start_and_says_where_it_ends(check, form, codec):
    content = encoded(form, codec, range(6))
    with av.open(io.BytesIO(content)) as container:
        end = next(packet.pos for packet in container.demux() if packet.pts * packet.time_base >= 3)
    check(content[: end + 10], range(3), "is cut short at 3.")


@pytest.mark.parametrize("claim", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_whose_length_was_never_written(check, claim):
    content = bytearray(by_libsndfile("WAV", "PCM_16"))
    content[4:8] = content[40:44] = struct.pack("<I", claim)
    check(bytes(content), range(4))


def test_what_follows_the_end_of_a_wav_is_not_dropped_in_silence(check):
    check(by_libsndfile("WAV", "PCM_16") * 2, range(4), "at 4.0 s, and 128044 more bytes")


def test_nor_is_the_second_of_two_joined_mp4s(check):
    check(encoded("mov", "pcm_s32le") + encoded("mov", "pcm_s32le", [9]) * 3, range(4), "more bytes were not read")


def test_a_file_opens_no_other_file_and_no_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp3").write_bytes(encoded("mp3", "mp3"))
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n".format
    with socket.create_server(("127.0.0.1", 0)) as server:
        for name, text in (
            ("a.wav", "ffconcat version 1.0\nfile other.mp3\n"),
            ("b.m3u8", playlist("other.mp3")),
            ("c.m3u8", playlist(f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3")),
        ):
            (tmp_path / name).write_text(text)
            for source in (tmp_path / name, text.encode()):
                with pytest.raises(ArasidError, match="not audio"):
                    read_audio(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_limits_hold_where_no_header_gives_the_length(tmp_path, monkeypatch):
    (path := tmp_path / "a.flac").write_bytes(encoded("flac", "flac", piped=True))
    assert open_audio(path).seconds == 0
    monkeypatch.setattr(sources, "LONGEST_RECORDING_S", 3)
    monkeypatch.setattr("arasid.audio.files.MOST_HOURS_WHOLE", 3 / 3600)
    with pytest.raises(ArasidError, match="minutes long"):
        Home().enroll("ann", path, preset="builtin")
    with pytest.raises(ArasidError, match="hours, counting each channel"):
        read_audio(path)


def test_a_length_that_is_overestimated_refuses_nothing():
    stream = replace(open_audio(encoded("adts", "aac")), seconds=100)
    assert heard(stream.at_most(5, "too long").read()[:, 0]) == [0, 1, 2, 3]


@given(st.lists(st.tuples(st.none() | st.floats(-1e6, 1e6), st.floats(0, 1))))
def test_whatever_the_timestamps_no_sound_is_lost_and_silence_is_bounded(frames):
    timeline = Timeline(0, 100)
    gaps = [timeline.place(stamp, seconds) for stamp, seconds in frames]
    assert all(gap == 0 or gap >= JITTER_S * 0.99 for gap in gaps)
    assert sum(gaps) <= 100.001
    assert timeline.position == pytest.approx(sum(gaps) + sum(seconds for _, seconds in frames))


@pytest.mark.parametrize(
    ("form", "codec"), [("ipod", "aac"), ("webm", "libopus"), ("caf", "alac"), ("mpegts", "mp2"), ("aiff", "pcm_s16be")]
)
def test_damage_anywhere_gives_sound_or_our_error(form, codec, capfd):
    content = encoded(form, codec, [0])

    @given(st.integers(-700, 700), st.binary(min_size=1, max_size=8), st.integers(0, 3000) | st.just(0))
    def read(place, junk, cut):
        damaged = bytearray(content)
        damaged[place : place + len(junk) or None] = junk
        with suppress(ArasidError):
            assert np.isfinite(open_audio(bytes(damaged[: -cut or None])).at_most(60, "too long").read()).all()

    read()
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("name", "seconds", "warning"),
    [
        *((name, 30, "") for name in ("vbr_piped.mp3", "chained.ogg", "piped.flac", "memo.amr", "two_tracks.mp4")),
        ("rate_change.mp3", 20, ""),
        ("one_bad_packet.m4a", 30, "at 24.9-25.0 s"),
        ("gap.webm", 50, "at 10.1-30.1 s"),
        ("call.flac", 30, ""),
    ],
)
def test_real_speech_lies_where_it_does_in_the_lossless_file(name, seconds, warning, warnings):
    need((SHARED / "awkward").is_dir(), "needs the recordings in ../shared/awkward")

    def envelope(samples):
        return np.abs(samples[: len(samples) // 160 * 160]).reshape(-1, 160).mean(axis=1)

    clean, found = read_audio(SHARED / "awkward/piped.flac"), read_channels(SHARED / "awkward" / name).sum(axis=1)
    assert len(found) / RATE == pytest.approx(seconds, abs=0.1)
    assert warning in warnings.text if warning else not warnings.text
    for start in range(1, min(seconds, 30), 10):
        place = start + 20 * (name == "gap.webm" and start > 10)
        wanted, around = envelope(clean[start * RATE :][: 8 * RATE]), envelope(found[(place - 1) * RATE :][: 10 * RATE])
        fits = [np.corrcoef(wanted, around[lag : lag + 800])[0, 1] for lag in range(94, 107)]
        assert max(fits) > 0.9


@pytest.mark.parametrize(
    ("gain", "offset", "clipped"),
    [(0.02, 0.5, False), (0.3, -0.5, False), (8, 0, True), (8, 0.3, True), (1, 0.9, True)],
)
def test_an_offset_is_clipping_only_where_it_reaches_the_ceiling(gain, offset, clipped):
    samples = voice(1, 5) / np.abs(voice(1, 5)).max()
    assert sources.read_source(np.clip(gain * samples + offset, -1, 1)).clipped is clipped
