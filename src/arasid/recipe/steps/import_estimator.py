"""Takes the blind RT60 estimator out of a model folder or `builtin`."""

from pathlib import Path

from arasid.recipe.products.embedding import import_part


def run(source: str, estimator: Path) -> None:
    import_part("import_estimator", source, estimator, "RT60 estimator", lambda model: model.room_estimator)
