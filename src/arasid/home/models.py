"""The model that a home's list names: where it lies, what it is called, and taking on another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from arasid.diarization.segments import follows_voices
from arasid.diarization.speech import SegmentationNetwork
from arasid.errors import require
from arasid.home import presets
from arasid.home.store.folder import Store
from arasid.home.store.manifest import Manifest
from arasid.storage import folders
from arasid.systems.model import Model
from arasid.systems.shipped import SHIPPED, model_digest, open_model
from arasid.util.extras import require_recipe_extra


def require_libraries(preset: str) -> None:
    """So that a home which lacks them says so at once, and not at the first speech that it hears."""
    if preset not in ("builtin", "neural"):
        require_recipe_extra("the paper preset" if preset == "paper" else "this model")


def segmentation_of(store: Store, manifest: Manifest) -> SegmentationNetwork | None:
    """The home's own copy of the network, if it has one."""
    content = store.network(manifest)
    return SegmentationNetwork(content) if content else None


def for_voices(model: Model) -> Model:
    """The model that tells voices apart for this one: itself or, for the papers' systems, the built-in one."""
    return model if follows_voices(model) else open_model(SHIPPED / "builtin")


def adopt(store: Store, manifest: Manifest, choice: presets.Choice) -> Manifest:
    """The manifest under that model, whose files are added to the store."""
    require_libraries(choice.preset)
    copy = store.add_model(choice.own) if choice.own else ""
    kept = manifest.segmentation if choice.preset == "neural" else ""
    network = store.add_network(choice.segmentation) if choice.segmentation else kept
    return replace(manifest, preset=choice.preset, model=copy, model_source=choice.source, segmentation=network)


@dataclass(frozen=True)
class OpenModel:
    preset: str
    digest: str
    """Changes whenever the model would give other scores."""
    model: Model

    @property
    def name(self) -> str:
        return f"{self.preset}-{self.digest[:4]}"


class HomeModels:
    """Keeps a home's model in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: OpenModel | None = None

    def open(self, manifest: Manifest) -> OpenModel:
        """Its arrays are read again only when it has changed."""
        folder = self._store.model_folder(manifest) if manifest.model else SHIPPED / manifest.preset
        digest, last = model_digest(folder), self._last
        model = last.model if last and last.digest == digest else open_model(folder)
        self._last = opened = OpenModel(manifest.preset, digest, model)
        return opened


class ModelRequest:
    """`--preset` and `--model`: they choose a new home's model, and must agree with an old home's."""

    def __init__(self, store: Store, models: HomeModels, preset: str | None, model: str | Path | None) -> None:
        self._store, self._models, self._preset, self._model = store, models, preset, model
        self._chosen: presets.Choice | None = None

    def choice(self) -> presets.Choice | None:
        """None if the home has its model already. The first call may fetch a network."""
        if not self._chosen and not self._store.read().preset:
            self._chosen = presets.choose(self._preset, self._model)
        return self._chosen

    def _agreed(self, manifest: Manifest) -> Model:
        source, opened = presets.source_name(self._model), self._models.open(manifest)
        same = source in ("", manifest.model_source)
        if source and (Path(source) / folders.DESCRIPTION).exists():
            same = folders.digest_of(open_model(Path(source))) == folders.digest_of(opened.model)
        mend = "leave out --preset and --model, or use `arasid convert`"
        require(same and self._preset in (None, manifest.preset), f"this home uses the model {opened.name}; {mend}")
        return opened.model

    def networks(self) -> tuple[Model, SegmentationNetwork | None]:
        """What finding voices takes. It makes no home."""
        if choice := self.choice():
            return choice.model(), SegmentationNetwork(choice.segmentation) if choice.segmentation else None
        return self._agreed(manifest := self._store.read()), segmentation_of(self._store, manifest)

    @contextmanager
    def changing(self) -> Iterator[tuple[Manifest, list[str]]]:
        """As the store's `changing`, with a model in the manifest, and warnings. It reads no audio."""
        choice = self.choice()  # before the lock, which a download would hold too long
        with self._store.changing(verify=False):
            manifest = self._store.usable()
            if choice and not manifest.preset:
                later = f"{choice.shortfall}; later, run: {presets.upgrade_command(self._store.path)}"
                yield adopt(self._store, manifest, choice), [later] * bool(choice.shortfall)
            else:
                self._agreed(manifest)
                yield manifest, []
