"""Which model a home uses: one that ships with the package, a recipe's export, or a pretrained network."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from arasid.embedders.pretrained import OnnxEmbedder, PretrainedEmbedder
from arasid.errors import ArasidError, describe, require
from arasid.home.segmentation import fetch_segmentation
from arasid.home.store.manifest import checksum
from arasid.storage import folders, hub
from arasid.systems.model import Model
from arasid.systems.networks import read_network
from arasid.systems.shipped import SHIPPED, MeasuredNetwork, Pretrained, open_model

PRESETS = ("builtin", "paper", "neural")
CAMPPLUS = hub.HubFile(
    "the CAM++ speaker network",
    "csukuangfj/speaker-embedding-models",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    megabytes=28,
)
CAMPPLUS_SOURCE = f"{CAMPPLUS.repository}:{CAMPPLUS.name}"
CAMPPLUS_SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"
CAMPPLUS_THRESHOLDS = SHIPPED / "neural-campplus"
SELF_SCALED = (
    "this network has no shipped thresholds, so each person's is set cautiously, well above what their own "
    "voice scores at another speed. `./run.sh --embedding MODEL --export neural` fits better ones"
)


@dataclass(frozen=True)
class Choice:
    preset: str
    source: str = ""
    own: Model | Pretrained | None = None
    """What is copied into the home. None for a model that ships with the package."""
    shortfall: str = ""
    """Why this is not the default model, where that was wanted."""
    segmentation: bytes | None = None
    """The segmentation network, which comes with any pretrained speaker network."""

    def model(self) -> Model:
        """As a home would open it."""
        if isinstance(self.own, Pretrained):
            return self.own.model()
        return open_model(Path(self.source) if self.own else SHIPPED / self.preset)


def source_name(model: str | Path | None) -> str:
    return str(Path(model).resolve()) if model and Path(model).exists() else str(model or "")


def upgrade_command(home: Path) -> str:
    return shlex.join(["arasid", "convert", "--preset", "neural", "--home", str(home)])


def _is_published_campplus(embedder: PretrainedEmbedder) -> bool:
    return isinstance(embedder, OnnxEmbedder) and checksum(embedder.network.tobytes()) == CAMPPLUS_SHA256


def _pretrained(embedder: PretrainedEmbedder) -> Pretrained:
    """The published file gets CAM++'s thresholds even if it embeds the probe unlike our export of its weights."""
    network = Pretrained.of(embedder)  # which also shows that it runs
    if _is_published_campplus(embedder):
        return replace(network, probe=folders.load_field(CAMPPLUS_THRESHOLDS, MeasuredNetwork, "probe"))
    return network


def _campplus() -> Choice:
    embedder = OnnxEmbedder(CAMPPLUS_SOURCE, np.fromfile(path := hub.fetch(CAMPPLUS), np.uint8))
    try:
        network = _pretrained(embedder)
        recognised = network.measured() == CAMPPLUS_THRESHOLDS
    except ArasidError:
        if _is_published_campplus(embedder):  # the fault is this machine's, and fetching again would not mend it
            raise
        recognised = False
    if not recognised:
        hub.discard(path)
        raise ArasidError("the file that came is another network, or damaged")
    return Choice("neural", CAMPPLUS_SOURCE, network)


def _from_folder(preset: str | None, folder: Path) -> Choice:
    own = folders.load(folder, Pretrained) if folders.holds(folder, Pretrained) else folders.load(folder, Model)
    name = own.system.name if isinstance(own, Model) else "neural"
    found = {"gmm": "paper", "builtin": "builtin", "neural": "neural"}.get(name, "custom")
    require(preset in (None, found), f"{folder} is not a model for --preset {preset}; leave --preset out")
    return Choice(found, str(folder), own)


def choose(preset: str | None, model: str | Path | None) -> Choice:
    """The model that these options name, with whatever must be fetched for it."""
    choice = _speaker_model(preset, model)
    return replace(choice, segmentation=fetch_segmentation()) if choice.preset == "neural" else choice


def _speaker_model(preset: str | None, model: str | Path | None) -> Choice:
    """Fetches CAM++ unless something else is named. Only where nothing at all is named may `builtin` stand in."""
    require(preset in (None, *PRESETS), f"the presets are {', '.join(PRESETS)}; not {preset!r}")
    source = source_name(model)
    if source and (Path(source) / folders.DESCRIPTION).exists():
        return _from_folder(preset, Path(source))
    if source and source != CAMPPLUS_SOURCE:
        # A mistyped folder must not be sent to a hub as if it were a name.
        allowed = preset == "neural" or (Path(source).exists() and not preset)
        require(allowed, f"{model} is not a model folder; for a pretrained network on the hub, add --preset neural")
        return Choice("neural", source, _pretrained(read_network(source)))
    if preset in ("builtin", "paper"):
        require(not source, f"{model} is not a model for --preset {preset}; leave --preset out")
        return Choice(preset)
    try:
        return _campplus()
    except (ArasidError, OSError) as error:
        problem = f"cannot get CAM++ ({describe(error)})"
    require(
        not preset and not source, f"{problem}; try again, or download {CAMPPLUS.name} elsewhere and give it as --model"
    )
    return Choice("builtin", shortfall=f"{problem}, so the less accurate built-in model is used")
