"""Static features and voice activity. Deltas, CMN and warping are applied when the features are read."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from arasid.frontend.pipeline import extract
from arasid.frontend.settings import FrontEnd
from arasid.recipe.data.archives import write_archive
from arasid.recipe.data.conf import read_front_end
from arasid.recipe.data.datadir import Utterance, read_data_dir
from arasid.recipe.data.sources import load_readable
from arasid.recipe.data.tables import write_table
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.stamps import FEATURES
from arasid.recipe.engine.step import making, report_skipped
from arasid.util.arrays import chunks

Tables = dict[str, dict[str, object]]


def extract_chunk(
    settings: FrontEnd, output: Path, final: Path, task: tuple[int, Sequence[Utterance]]
) -> tuple[Tables, list[str]]:
    number, utterances = task
    problems: list[str] = []
    features = {}
    for utterance, samples in load_readable(utterances, problems):
        made = extract(samples, settings)
        if made.voiced.any():
            features[utterance.id] = made
        else:
            problems.append(f"{utterance.id}: no speech was found in {utterance.source}")
    tables: Tables = {"utt2num_frames": {key: len(made.static) for key, made in features.items()}}
    for kind, part in (("feats", "static"), ("vad", "voiced")):
        name = f"archives/{kind}.{number}.ark"
        offsets = write_archive(output / name, ((key, getattr(made, part)) for key, made in features.items()))
        tables[f"{kind}.scp"] = {key: f"{final / name}:{offset}" for key, offset in offsets.items()}
    return tables, problems


def run(data: Path, *, launcher: Launcher, config: Path, opts: str = "") -> None:
    settings = read_front_end(config, opts).static_part()
    utterances = read_data_dir(data)
    with making("make_mfcc", data / FEATURES, [data, config], settings, launcher) as step:
        work = partial(extract_chunk, settings, step.output, step.final)
        done = list(step.jobs.map("mfcc", work, list(enumerate(chunks(utterances, 100), 1))))
        report_skipped([problem for _, problems in done for problem in problems], len(utterances))
        for name in done[0][0]:
            write_table(step.output / name, {key: value for tables, _ in done for key, value in tables[name].items()})
