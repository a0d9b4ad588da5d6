"""Makes a system of a pretrained network, which compares by cosine, or of a model folder or `builtin`."""

from pathlib import Path

from arasid import storage
from arasid.recipe.engine.step import making
from arasid.recipe.products.models import load_vector_system
from arasid.systems.networks import read_network
from arasid.systems.shipped import SHIPPED
from arasid.systems.vector import VectorSystem


def run(source: str, system: Path) -> None:
    path = SHIPPED / source if source == "builtin" else Path(source)
    local = path if path.exists() else None
    with making("import_network", system, [local], None if local else source) as step:
        if (path / storage.DESCRIPTION).exists():
            storage.save(step.output, load_vector_system(path))
        else:
            network = read_network(source)
            network.probe()  # refuses now a file that cannot be run
            storage.save(step.output, VectorSystem(network))
