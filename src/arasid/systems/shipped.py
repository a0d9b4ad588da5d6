"""The models that come with the package, and what they lend to a user's network or export."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from arasid.embedders.base import Embedder
from arasid.embedders.pretrained import PretrainedEmbedder, same_network
from arasid.errors import ArasidError, require
from arasid.frontend.overlap import OverlapDetector
from arasid.rooms.blind import RoomEstimator
from arasid.scoring.backends import Cosine
from arasid.scoring.calibration import Calibration
from arasid.scoring.conversation import ConversationModel
from arasid.scoring.decision import Thresholds
from arasid.scoring.guests import GuestThreshold
from arasid.storage import folders
from arasid.storage.names import stored
from arasid.systems.model import Model
from arasid.systems.vector import VectorSystem
from arasid.util.arrays import Array

SHIPPED = Path(__file__).parent.parent / "presets"
SELF_SCALED_THRESHOLDS = Thresholds(0, 0.1)


@stored("measured-network", "probe room_seconds calibration guest_threshold conversation")
@dataclass(frozen=True)
class MeasuredNetwork:
    """What ships for a pretrained network: how to use its cosines, and none of its weights."""

    probe: Array
    room_seconds: float
    calibration: Calibration
    guest_threshold: GuestThreshold
    conversation: ConversationModel | None = None

    @staticmethod
    def of(model: Model, probe: Array) -> "MeasuredNetwork":
        system, calibration, guests = model.system.vectors, model.calibration, model.guest_threshold
        if not (system and calibration and guests and model.room_estimator and model.fusion is None):
            raise ArasidError("a network ships with --held-out, --rt-estimator and --fusion=calibration")
        require(system.backend == Cosine() and model.bank.size == 1, "a network ships with plain cosines, and no bank")
        return MeasuredNetwork(probe, system.room_seconds, calibration, guests, model.conversation)

    def model(self, embedder: Embedder) -> Model:
        """With the network that was measured."""
        return Model(
            VectorSystem(embedder, room_seconds=self.room_seconds),
            fusion=None,
            calibration=self.calibration,
            guest_threshold=self.guest_threshold,
            overlap=_overlap(),
            room_estimator=room_estimator(),
            conversation=self.conversation,
        )


@stored("pretrained", "embedder probe")
@dataclass(frozen=True)
class Pretrained:
    """What a home keeps of a pretrained network. Its thresholds are those of whichever release opens it."""

    embedder: PretrainedEmbedder
    probe: Array | None
    """None where it must be computed."""

    @staticmethod
    def of(embedder: PretrainedEmbedder) -> "Pretrained":
        return Pretrained(embedder, embedder.probe())

    def measured(self) -> Path | None:
        """The shipped folder for this network, if there is one."""
        probe = self.embedder.probe() if self.probe is None else self.probe
        known = sorted(SHIPPED.glob("neural-*"))
        return next((f for f in known if same_network(probe, folders.load_field(f, MeasuredNetwork, "probe"))), None)

    def model(self) -> Model:
        if folder := self.measured():
            return folders.load(folder, MeasuredNetwork).model(self.embedder)
        return Model(
            VectorSystem(self.embedder), thresholds=SELF_SCALED_THRESHOLDS, overlap=_overlap(), self_scaled=True
        )


def _overlap() -> OverlapDetector:
    return folders.load_field(SHIPPED / "builtin", Model, "overlap")


def room_estimator() -> RoomEstimator:
    return folders.load_field(SHIPPED / "builtin", Model, "room_estimator")


@cache
def shipped_conversation(pretrained: bool) -> ConversationModel:
    folder, kind = ("neural-campplus", MeasuredNetwork) if pretrained else ("builtin", Model)
    return folders.load_field(SHIPPED / folder, kind, "conversation")


def conversation_model(model: Model) -> ConversationModel:
    """Its own or, to tell voices apart but not to name them, that of the shipped model which is most like it."""
    return model.conversation or shipped_conversation(model.system.name == "neural")


def open_model(folder: Path) -> Model:
    """The model that a folder stands for, whether it holds a whole one or just a network."""
    if folders.holds(folder, Pretrained):
        return folders.load(folder, Pretrained).model()
    return folders.load(folder, Model)


def model_digest(folder: Path) -> str:
    """Changes whenever `open_model` would give other scores."""
    description = folders.read_description(folder)
    if not folders.holds(folder, Pretrained):
        return description.digest
    lenders = [folders.read_description(own).digest for own in (SHIPPED / "builtin", *sorted(SHIPPED.glob("neural-*")))]
    return hashlib.sha256(" ".join([description.digest, *lenders]).encode()).hexdigest()[:16]
