"""Writes a model again with the numbers by which it tells voices apart and names them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from arasid.recipe.engine.step import making
from arasid.recipe.products.conversations import read_heard
from arasid.recipe.products.models import exported_model
from arasid.recipe.report.conversations import conversation_lines
from arasid.recipe.report.results import write_results
from arasid.storage import folders
from arasid.systems.shipped import MeasuredNetwork
from arasid.training.conversation_model import fit_conversation_model
from arasid.training.diarization import ALL


def run(
    model: Path, conversations: Path, fitted: Path, *, network: Path | None = None, for_shipping: bool = False
) -> None:
    with making("fit_conversations", fitted, [model, conversations, network], for_shipping) as step:
        loaded, talks = exported_model(model, network), list(map(read_heard, sorted(conversations.glob("*.npz"))))
        fit = fit_conversation_model(loaded, np.load(conversations / "change.npy"), talks)
        write_results(step.output, conversation_lines(fit, talks, loaded.system.name))
        stored = folders.load(model, MeasuredNetwork) if folders.holds(model, MeasuredNetwork) else loaded
        folders.save(step.output, replace(stored, conversation=fit.models[ALL]), compact=for_shipping)
