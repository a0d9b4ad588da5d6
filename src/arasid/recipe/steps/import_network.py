"""Reads a pretrained network into a system that compares by cosine."""

from pathlib import Path

from arasid import storage
from arasid.recipe.engine.step import making
from arasid.systems.neural import NeuralSystem


def run(source: str, system: Path) -> None:
    local = Path(source) if Path(source).exists() else None
    with making("import_network", system, [local], None if local else source) as step:
        storage.save(step.output, NeuralSystem.from_source(source))
