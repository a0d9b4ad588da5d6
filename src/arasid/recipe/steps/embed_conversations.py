"""Simulates conversations of background speakers, fits the change detector, and keeps each segment's embedding."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from arasid.diarization.segments import follows_voices
from arasid.diarization.speech import SegmentationNetwork
from arasid.errors import require
from arasid.recipe.data.datadir import data_dirs_in
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.conversations import Company, write_heard
from arasid.recipe.products.models import exported_model
from arasid.systems.model import Model
from arasid.training.heard import HeardConversation, change_examples, hear
from arasid.training.regression import Examples, fit_log_odds
from arasid.util.arrays import RATE, Array

CHANGE_SHARE = 4  # one conversation in this many teaches the change detector
IN_ROOM_SHARE = 7  # in one in this many, people enrol across the room that they talk in

Listener = tuple[Path, Path | None, Path | None]
"""The model's folder, its pretrained network's, and the segmentation network's file."""


def _opened(listener: Listener) -> tuple[Model, SegmentationNetwork | None]:
    model, network, segmentation = listener
    return exported_model(model, network), SegmentationNetwork(segmentation.read_bytes()) if segmentation else None


def _changes(listener: Listener, company: Company) -> list[Examples]:
    opened, few = _opened(listener), replace(company, count=-(-company.count // CHANGE_SHARE))
    return [own for talk, _ in few.conversations() for own in change_examples(talk, *opened)]


def _embed(listener: Listener, change: Array, folder: Path, company: Company) -> None:
    (model, network), corpus = _opened(listener), company.data.name
    enrolled = cache(lambda row: model.enroll([company.people[row][0]]))
    for number, (talk, cast) in enumerate(company.conversations(), 1):
        if heard := hear(talk, model, network, change):
            in_room = (model.enroll([talk.record(company.people[row][0][: 20 * RATE])]) for row in cast)
            speakers = list(map(enrolled, cast) if number % IN_ROOM_SHARE else in_room)
            write_heard(folder / f"{corpus}-{number:03}.npz", HeardConversation(corpus, *heard, speakers))


def run(
    model: Path,
    held_out: Path,
    conversations: Path,
    *,
    launcher: Launcher,
    num_conversations: int = 220,
    corpora: Path | None = None,
    network: Path | None = None,
    segmentation: Path | None = None,
    rooms: Path | None = None,
    noise: Path | None = None,
) -> None:
    speakers, listener = (
        [held_out, *data_dirs_in(corpora)],
        (model, network, segmentation),
    )
    require(num_conversations >= 4 * len(speakers), "--num-conversations must be 4 or more for each corpus")
    with making(
        "embed_conversations", conversations, [*listener, *speakers, rooms, noise], num_conversations, launcher
    ) as step:
        own = exported_model(model, network)
        require(follows_voices(own) and own.guest_threshold, f"{model} must be a network's, exported with --held-out")
        companies = [Company(data, num_conversations // len(speakers), rooms, noise) for data in speakers]
        examples = step.jobs.map("changes", partial(_changes, listener), companies)
        np.save(step.output / "change.npy", change := fit_log_odds([own for each in examples for own in each]))
        list(step.jobs.map("embed", partial(_embed, listener, change, step.output), companies))
