"""From a model, a folder of audio and a trial list to scores and error rates, with no other step."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np

from arasid.errors import ArasidError, require
from arasid.recipe.data.audio_roots import files_by_speaker, listed_files
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import Utterance, data_tables, read_data_dir, write_tables
from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.data.names import find_names
from arasid.recipe.data.tables import read_table
from arasid.recipe.data.trials import UNLABELLED, Trials, read_trials
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import UpToDate, making
from arasid.recipe.products.embedding import embed_data, import_system
from arasid.recipe.products.models import load_vector_system
from arasid.recipe.products.stored_vectors import StoredVectors, score_pairs, sources_behind
from arasid.recipe.products.vectors import read_labelled_vectors, vector_index
from arasid.recipe.report.lists import linked_speakers, list_results
from arasid.recipe.report.results import write_results
from arasid.scoring.backends import Backend, Cosine
from arasid.training.backends import BackendSettings
from arasid.training.trial_backends import calibrated_backend
from arasid.util.arrays import Array

log = logging.getLogger(__name__)

BACKEND_OPTIONS = {
    "own": "--backend=own --cohort-size=0",
    "cosine": "--backend=cosine --cohort-size=0",
    "as-norm": "--backend=own --cohort-size=1000",
    "plda": "--backend=plda --cohort-size=0",
}


def _is_data_dir(folder: Path) -> bool:
    return (folder / "wav.scp").is_file()


def _named_utterances(audio: Path, listed: Trials) -> list[Utterance]:
    """One for each of the list's names."""
    if _is_data_dir(audio):
        known = {utterance.id: utterance for utterance in read_data_dir(audio)}
        ids = find_names(listed.names, ((utterance.id, utterance.source) for utterance in known.values()), audio)
    else:
        known, ids = {utterance.id: utterance for utterance in listed_files(audio, listed.names)}, listed.names
    found = np.array([key in known for key in ids])
    listed.require_found(found, found, audio)
    return [known[key] for key in ids]


def _embed(system: Path, utterances: Sequence[Utterance], folder: Path, launcher: Launcher) -> Path:
    write_tables(folder / "data", data_tables(list({utterance.id: utterance for utterance in utterances}.values())))
    with suppress(UpToDate):
        embed_data(system, folder / "data", folder / "embeddings", launcher)
    return folder / "embeddings"


def _check_apart(train: Path, speakers: Iterable[str], sources: Iterable[str], tested: Sequence[Utterance]) -> None:
    if shared := sorted(set(speakers) & {utterance.speaker for utterance in tested}):
        raise ArasidError(f"{len(shared)} speakers, such as {shared[0]}, are in both {train} and the trials")
    files = {os.path.realpath(source) for source in sources}
    if files and (heard := next((u for u in tested if not u.recording and os.path.realpath(u.source) in files), None)):
        raise ArasidError(f"{heard.source} is in both {train} and the trials")


def _training_vectors(system: Path, train: Path, tested: Sequence[Utterance], folder: Path, launcher: Launcher) -> Path:
    """`train` is a folder of vectors, a data directory, or a folder of speakers' folders."""
    if (train / "utt2spk").is_file() and not _is_data_dir(train):
        sources = (source for _, source in sources_behind(train / "utt2spk"))
        _check_apart(train, read_table(train / "utt2spk").values(), sources, tested)
        return train
    utterances = read_data_dir(train) if _is_data_dir(train) else files_by_speaker(train)
    _check_apart(train, (u.speaker for u in utterances), (u.source for u in utterances), tested)
    return _embed(system, utterances, folder, launcher)


def _scores(backend: Backend, stored: StoredVectors, rows: Array, listed: Trials) -> Array:
    """`rows` (names,) are places in `stored`, or -1. A trial that lacks a vector gets the lowest score of any."""
    left, right = rows[listed.enrolled], rows[listed.tested]
    heard, scores = (left >= 0) & (right >= 0), np.empty(len(listed))
    require(2 * heard.sum() >= len(listed), f"most of the trials name an utterance that has no vector in {stored.scp}")
    scores[heard] = score_pairs(backend, stored, stored, left[heard], right[heard])
    if not heard.all():
        log.warning("%d of %d trials had no speech to score, and are rejected", (~heard).sum(), len(listed))
        scores[~heard] = scores[heard].min()
    return scores


def run(
    model: str,
    audio: Path,
    trials: Path,
    result: Path,
    *,
    launcher: Launcher,
    config: Path,
    backend: Literal["own", "cosine", "as-norm", "plda"] = "own",
    opts: str = "",
    train: Path | None = None,
    embeddings: Path | None = None,
    keys: str = "",
) -> None:
    parse_keys(keys)
    settings = read_conf(config, BackendSettings, f"{BACKEND_OPTIONS[backend]} {opts}")
    untrained = settings.backend in ("own", "cosine") and not settings.cohort_size
    require(train or untrained, "this back end learns from other speakers; name them with --train")
    listed = read_trials(trials)
    labelled = (listed.labels != UNLABELLED).any()
    require(not labelled or 0 < listed.targets.sum() < len(listed), f"{trials} needs both target and non-target trials")
    utterances, system = _named_utterances(audio, listed), result / "system"
    with suppress(UpToDate):
        import_system(model, system)
    training = train and _training_vectors(system, train, utterances, result / "train", launcher)
    vectors, described = embeddings or _embed(system, utterances, result / "test", launcher), _is_data_dir(audio)
    inputs = [system, vectors, trials, audio if described else None, training, config]
    with making("score_trials", result, inputs, [settings, backend, keys]) as step:
        loaded = load_vector_system(system)
        scorer, slope, offset = Cosine() if settings.backend == "cosine" else loaded.backend, 1.0, 0.0
        if training:
            scorer, slope, offset = calibrated_backend(
                scorer, *read_labelled_vectors(training, loaded.embedder)[1:], settings
            )
        stored, ids = StoredVectors(vector_index(vectors, loaded.embedder)), [utterance.id for utterance in utterances]
        rows = stored.find(ids, np.arange(len(ids))) if embeddings and not described else stored.rows_of(ids)
        scores = slope * _scores(scorer, stored, rows, listed) + offset
        listed.write(step.output / "scores", scores)
        if labelled:
            speakers = [utterance.speaker for utterance in utterances] if described else linked_speakers(listed)
            head = join(f"system={loaded.name}", f"backend={backend}" * (backend != "own"))
            conditions, own = [u.condition for u in utterances], join(keys, "" if training else "scores=raw")
            results = list(list_results(listed, scores, speakers, conditions, head, own))
            write_results(step.output, results)
            print(results[0].line)
