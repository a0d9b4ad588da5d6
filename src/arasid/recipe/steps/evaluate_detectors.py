"""Measures the overlap detector and LTSD: on mixtures of unseen speakers, on a real meeting, and on noise alone."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from arasid.audio.files import audio_files, read_audio
from arasid.errors import require
from arasid.formats.labels import read_labels
from arasid.frontend.overlap import OverlapDetector
from arasid.frontend.quality import DETECTION, measure_quality, without_long_pauses
from arasid.naming.windows import CELL, CHUNK, WINDOW
from arasid.recipe.data.datadir import by_speaker, read_data_dir
from arasid.recipe.data.room_sets import read_rooms, recordings_in
from arasid.recipe.data.speakers import joined_audio
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import load_product
from arasid.recipe.report.results import count_line, write_results
from arasid.rooms.noise import add_noise, excerpt, machine_noise
from arasid.rooms.response import reverberate
from arasid.util.arrays import RATE, Array, pick, pieces, seeded

SNR_DB = 25


def _flags(detector: OverlapDetector, samples: Array) -> bool:
    speech = without_long_pauses(samples)
    return bool(len(speech)) and detector.excess(speech) > 0


def _overlap_lines(flagged: Array, overlapped: Array, single: Array, keys: str) -> Iterator[str]:
    caught = (flagged & overlapped).sum()
    yield count_line("OVERLAP-RECALL", caught, overlapped.sum(), keys)
    yield count_line("OVERLAP-PRECISION", caught, flagged.sum(), keys)
    yield count_line("SINGLE-DROPPED", (flagged & single).sum(), single.sum(), keys)


def mixture_lines(
    detector: OverlapDetector, voices: Sequence[Array], responses: Sequence[Array], count: int, keys: str
) -> Iterator[str]:
    """As many five-second windows of one person as of two at equal level."""
    rng, size, overlapped = seeded("evaluate overlap"), 5 * RATE, np.arange(2 * count) % 2 == 1
    flagged = []
    for both in overlapped:
        room, pair = pick(rng, responses), rng.choice(len(voices), 2, replace=False)
        first, second = (excerpt(voices[index], rng, size) for index in pair)
        heard = reverberate(add_noise(first, second, 0) if both else first, room)
        flagged.append(_flags(detector, add_noise(heard, machine_noise(rng, size), SNR_DB)))
    yield from _overlap_lines(np.array(flagged), overlapped, ~overlapped, f"condition=mixtures {keys}".strip())


def _speech_frames(samples: Array, piece: int) -> Array:
    parts = [(measure_quality(part).voiced, len(part)) for part in pieces(samples, piece)]
    return np.concatenate([np.resize(voiced, round(size / DETECTION.hop_samples)) for voiced, size in parts])


def meeting_lines(
    detector: OverlapDetector, samples: Array, turns: Sequence[tuple[float, float, str]]
) -> Iterator[str]:
    """`samples` are shaped (samples,), and each turn is a start and an end in seconds, and a name."""
    speech = _speech_frames(samples, CHUNK)
    talkers = np.zeros(len(speech), int)
    for start, end, _ in turns:
        talkers[round(start / DETECTION.frame_seconds) : round(end / DETECTION.frame_seconds)] += 1
    yield count_line("VAD-MISS", (~speech & (talkers > 0)).sum(), (talkers > 0).sum(), "condition=meeting unit=frames")
    yield count_line(
        "VAD-FALSE-ALARM", (speech & (talkers == 0)).sum(), (talkers == 0).sum(), "condition=meeting unit=frames"
    )
    step = CELL // DETECTION.hop_samples
    cells = np.median(talkers[: len(talkers) // step * step].reshape(-1, step), axis=1)
    starts = np.maximum(np.arange(len(cells)) * CELL - (WINDOW - CELL) // 2, 0)
    flagged = [
        bool(cell) and _flags(detector, samples[start : start + WINDOW])
        for cell, start in zip(cells, starts, strict=True)
    ]
    yield from _overlap_lines(np.array(flagged), cells > 1, cells == 1, "condition=meeting unit=half-seconds")


def noise_lines(folder: Path) -> Iterator[str]:
    """Files whose names start with the same word are one kind."""
    kinds: dict[str, list[Array]] = {}
    for path in recordings_in(folder):
        kind = re.split(r"[\W\d_]", path.stem)[0] or "noise"
        kinds.setdefault(kind, []).append(_speech_frames(read_audio(path), 5 * RATE))
    for kind, parts in kinds.items():
        speech = np.concatenate(parts)
        yield count_line("VAD-FALSE-ALARM", speech.sum(), len(speech), f"condition=noise kind={kind} unit=frames")


def run(
    detector: Path,
    data: Path,
    rooms: Path,
    result: Path,
    *,
    windows: int = 600,
    meeting: Path | None = None,
    noise: Path | None = None,
    keys: str = "",
) -> None:
    loaded, people = load_product(detector, OverlapDetector, 3), by_speaker(read_data_dir(data))
    require(len(people) >= 2, f"mixtures need two or more speakers in {data}")
    with making("evaluate_detectors", result, [detector, data, rooms, meeting, noise], [windows, keys]) as step:
        voices = [voice for own in people.values() if (voice := joined_audio(own, 60)).any()]
        lines = list(
            mixture_lines(loaded, voices, [read_audio(room.path) for room in read_rooms(rooms)], windows, keys)
        )
        if meeting:
            files = [path for path in audio_files(meeting) if path.with_suffix(".rttm").exists()]
            require(len(files) == 1, f"{meeting} must hold one recording with an .rttm file of the same name")
            lines += meeting_lines(loaded, read_audio(files[0]), read_labels(files[0].with_suffix(".rttm")))
        write_results(step.output, [*lines, *(noise_lines(noise) if noise else [])])
