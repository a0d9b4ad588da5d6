"""The model that a home's list names: where it lies, what it is called, and taking on another."""

from dataclasses import replace
from pathlib import Path

from arasid import storage
from arasid.conversation.speech import SegmentationNetwork
from arasid.errors import require
from arasid.extras import require_recipe_extra
from arasid.home import presets
from arasid.home.manifest import Manifest
from arasid.home.store import Store
from arasid.systems.model import Model
from arasid.systems.shipped import SHIPPED, model_digest, open_model


def require_libraries(preset: str) -> None:
    """So that a home which lacks them says so at once, and not at the first speech that it hears."""
    if preset not in ("builtin", "neural"):
        require_recipe_extra("the paper preset" if preset == "paper" else "this model")


class HomeModels:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: tuple[str, Model] | None = None

    def _folder(self, manifest: Manifest) -> Path:
        return self._store.model_folder(manifest) if manifest.model else SHIPPED / manifest.preset

    def digest(self, manifest: Manifest) -> str:
        return model_digest(self._folder(manifest))

    def name(self, manifest: Manifest) -> str:
        return f"{manifest.preset}-{self.digest(manifest)[:4]}"

    def model(self, manifest: Manifest) -> Model:
        """Read again only when it has changed."""
        digest, loaded = self.digest(manifest), self._loaded
        if not loaded or loaded[0] != digest:
            self._loaded = loaded = digest, open_model(self._folder(manifest))
        return loaded[1]

    def adopt(self, manifest: Manifest, choice: presets.Choice) -> Manifest:
        require_libraries(choice.preset)
        copy = self._store.add_model(choice.own) if choice.own else ""
        kept = manifest.segmentation if choice.preset == "neural" else ""
        network = self._store.add_network(choice.segmentation) if choice.segmentation else kept
        return replace(manifest, preset=choice.preset, model=copy, model_source=choice.source, segmentation=network)

    def segmentation(self, manifest: Manifest) -> SegmentationNetwork | None:
        content = self._store.network(manifest)
        return SegmentationNetwork(content) if content else None

    def check_same(self, manifest: Manifest, preset: str | None, model: str | Path | None) -> None:
        source = presets.source_name(model)
        same = source in ("", manifest.model_source)
        if source and (Path(source) / storage.DESCRIPTION).exists():
            same = storage.digest_of(open_model(Path(source))) == storage.digest_of(self.model(manifest))
        mend = "leave out --preset and --model, or use `arasid convert`"
        require(same and preset in (None, manifest.preset), f"this home uses the model {self.name(manifest)}; {mend}")
