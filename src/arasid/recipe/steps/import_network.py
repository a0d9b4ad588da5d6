"""Makes a system of a pretrained network, which compares by cosine, or of a model folder or `builtin`."""

from pathlib import Path

from arasid.recipe.products.embedding import import_system


def run(source: str, system: Path) -> None:
    import_system(source, system)
