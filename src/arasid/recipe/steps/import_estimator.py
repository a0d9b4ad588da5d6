"""Takes the blind RT60 estimator out of a model folder or `builtin`."""

from pathlib import Path

from arasid import storage
from arasid.errors import require
from arasid.recipe.engine.step import making
from arasid.recipe.products.embedding import model_path
from arasid.recipe.products.models import check_product
from arasid.systems.shipped import open_model


def run(source: str, estimator: Path) -> None:
    check_product(folder := model_path(source))
    with making("import_estimator", estimator, [folder], None) as step:
        require(found := open_model(folder).room_estimator, f"{source} has no RT60 estimator")
        storage.save(step.output, found)
