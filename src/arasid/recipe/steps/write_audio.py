"""Writes a data directory's utterances as WAV files: to listen to copies, or to decode a corpus only once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

from arasid.audio.files import encode_audio
from arasid.errors import require
from arasid.recipe.data.datadir import Utterance, data_tables, read_data_dir
from arasid.recipe.data.sources import load_readable
from arasid.recipe.data.tables import write_table
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making, report_skipped
from arasid.util.arrays import RATE, chunks


def write_chunk(output: Path, final: Path, utterances: Sequence[Utterance]) -> tuple[list[Utterance], list[str]]:
    problems: list[str] = []
    written = []
    for old, samples in load_readable(utterances, problems):
        name = f"wav/{quote(old.id, safe='')}.wav"
        (output / name).write_bytes(encode_audio(samples))
        written.append(old.whole(str(final / name), len(samples) / RATE))
    return written, problems


def run(source: Path, destination: Path, *, launcher: Launcher) -> None:
    require(source.resolve() != destination.resolve(), "the audio needs a folder of its own")
    utterances = read_data_dir(source)
    with making("write_audio", destination, [source], None, launcher) as step:
        (step.output / "wav").mkdir(exist_ok=True)
        done = list(step.jobs.map("write", partial(write_chunk, step.output, step.final), chunks(utterances, 100)))
        report_skipped([problem for _, problems in done for problem in problems], len(utterances))
        for name, table in data_tables([utterance for written, _ in done for utterance in written]).items():
            write_table(step.output / name, table)
