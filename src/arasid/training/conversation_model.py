"""Fits a whole `ConversationModel`, each part on what the parts before it make of a corpus that they never heard."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arasid.diarization.diarizer import Diarizer
from arasid.diarization.result import Diarization
from arasid.scoring.conversation import ConversationModel, Naming
from arasid.systems.model import Model
from arasid.training.diarization import (
    Tagged,
    belonging_examples,
    fit_hmm,
    left_out_fits,
    merge_examples,
    stray_examples,
)
from arasid.training.heard import HeardConversation
from arasid.training.naming import NamingTrials, fit_naming, naming_trials, random_homes, replayed
from arasid.training.regression import Examples, fit_log_odds
from arasid.util.arrays import Array, seeded

HOMES, LIVE_HOMES = 6, 2
LONE_TURNS = 8


@dataclass(frozen=True)
class ConversationFit:
    """`models` are as `left_out_fits` gives them. The rest is what each makes of the corpus that it left out."""

    models: dict[str, ConversationModel]
    found: Sequence[Diarization]
    recorded: Tagged[NamingTrials]
    live: Tagged[NamingTrials]


def fit_conversation_model(model: Model, change: Array, talks: Sequence[HeardConversation]) -> ConversationFit:
    """`change` is the detector by which the `talks` were cut."""
    assert model.system.vectors
    backend, unfitted = model.system.vectors.backend, np.zeros(0)
    hmms = left_out_fits([(talk.corpus, talk) for talk in talks], lambda own: fit_hmm(backend, own))
    nobody = Naming(*[unfitted] * 4)
    models = {
        name: ConversationModel(change, hmm, unfitted, unfitted, unfitted, nobody, nobody) for name, hmm in hmms.items()
    }

    def diarizer(talk: HeardConversation) -> Diarizer:
        return Diarizer(backend, models[talk.corpus])

    def gathered(examples: Callable[[HeardConversation], Iterable[Examples]]) -> list[tuple[str, Examples]]:
        return [(talk.corpus, own) for talk in talks for own in examples(talk)]

    def fit(field: str, examples: Tagged[Examples]) -> None:
        for name, weights in left_out_fits(examples, fit_log_odds).items():
            models[name] = replace(models[name], **{field: weights})  # type: ignore[arg-type]

    fit("merge", pairs := gathered(lambda talk: merge_examples(diarizer(talk), talk, by_truth=True)))
    fit("merge", pairs + gathered(lambda talk: merge_examples(diarizer(talk), talk, by_truth=False)))
    fit("stray", gathered(lambda talk: [stray_examples(diarizer(talk), talk)]))
    found = [diarizer(talk).with_candidates(talk.table, None) for talk in talks]
    fit("belonging", [(talk.corpus, belonging_examples(talk, own)) for talk, own in zip(talks, found, strict=True)])
    found = [
        replace(own, model=models[talk.corpus]).without_unlikely_seconds()
        for talk, own in zip(talks, found, strict=True)
    ]

    recorded, live = list[tuple[str, NamingTrials]](), list[tuple[str, NamingTrials]]()
    for talk, whole in zip(talks, found, strict=True):
        homes = random_homes(model, talk, HOMES)
        rng = seeded("short files", len(talk.table))
        parts = [diarizer(talk).diarize(own.table) for own in (*talk.turns(LONE_TURNS, rng), *talk.excerpts(1, rng))]
        for own in (whole, *parts):
            if len(wanted := np.arange(len(own.parts.segment))):
                trials = [(talk.corpus, naming_trials(talk, own, wanted, *home)) for home in homes]
                recorded += trials
                live += trials[:LIVE_HOMES] if len(own.voices) == 1 and own is not whole else []  # a first utterance
        for so_far, wanted in replayed(diarizer(talk), talk):
            live += [(talk.corpus, naming_trials(talk, so_far, wanted, *home)) for home in homes[:LIVE_HOMES]]
    of_files, of_streams = fit_naming(recorded), fit_naming(live)
    named = {name: replace(own, recorded=of_files[name], live=of_streams[name]) for name, own in models.items()}
    return ConversationFit(named, found, recorded, live)
