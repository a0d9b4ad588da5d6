"""Takes the overlap detector out of a model folder or `builtin`."""

from pathlib import Path

from arasid.recipe.products.embedding import import_part


def run(source: str, detector: Path) -> None:
    import_part("import_overlap", source, detector, "overlap detector", lambda model: model.overlap)
