"""Pretrained speaker networks, held as plain arrays so that a home works offline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from arasid.embedders.base import PieceEmbedder
from arasid.errors import require
from arasid.frontend.mfcc import INT16_SCALE, cepstra
from arasid.frontend.settings import FrontEnd
from arasid.models.onnx import OnnxNetwork
from arasid.models.speechbrain import build_network
from arasid.storage.names import stored
from arasid.util.arrays import RATE, Array, unit_length
from arasid.util.threads import in_order

WESPEAKER_INPUT = "feats"
SAME_NETWORK = 0.9995


def _probe_signal() -> Array:
    """Two seconds of gliding harmonics."""
    time, order = np.arange(2 * RATE) / RATE, np.arange(1, 50)[:, None]
    phase = 2 * np.pi * (140 * time + 3 * np.sin(5 * time))
    strengths = (1.1 + np.sin(0.7 * order + 9 * time)) * (1.05 + np.sin(23 * time)) / order
    return ((strengths * np.sin(order * phase)).sum(axis=0) / 10 + 0.003 * np.sin(12_000 * time**2)).astype(np.float32)


@cache
def filter_bank(window: Literal["hamming", "povey"]) -> FrontEnd:
    return FrontEnd(
        band_pass=False, style="kaldi", window_type=window, num_mel_bins=80, low_freq=20, high_freq=0, num_ceps=0
    )


def network_input(samples: Array, window: Literal["hamming", "povey"] = "povey", full_scale: float = 1) -> Array:
    """Log-mel frames (frames, 80) about their mean. The defaults are 3D-Speaker's, and the built-in network's."""
    frames = cepstra(samples, filter_bank(window), full_scale=full_scale)
    return frames - frames.mean(axis=0)


def same_network(probe: Array, other: Array) -> bool:
    """Two files that embed a fixed sound alike hold the same network, however it was exported."""
    return probe.shape == other.shape and bool(probe @ other > SAME_NETWORK)


class PretrainedEmbedder(PieceEmbedder):
    name = "neural"
    piece, shortest = 8 * RATE, RATE // 4

    def run(self, samples: Array) -> Array:
        """The network's own output for one piece, shaped (dimensions,)."""
        raise NotImplementedError

    def probe(self) -> Array:
        return unit_length(self.run(_probe_signal()))

    def piece_features(self, pieces: Sequence[Array]) -> Array:
        return unit_length(np.stack(list(in_order(self.run, pieces))))


@stored("onnx", "source network int16_scale")
@dataclass(frozen=True)
class OnnxEmbedder(PretrainedEmbedder):
    """WeSpeaker's or 3D-Speaker's, which both take Kaldi's 80 log-mel bins from 20 Hz, less their mean.

    Their exporters name the input differently, which tells their windows and scales apart: see
    wespeaker/bin/infer_onnx.py, and 3D-Speaker's speakerlab/process/processor.py.
    """

    source: str
    network: Array
    """The file's bytes."""
    int16_scale: bool = False
    """Feeds even a 3D-Speaker network ±32768 and not ±1, for a back end that was fitted so."""

    @cached_property
    def _onnx(self) -> OnnxNetwork:
        return OnnxNetwork(self.network, self.source)

    def prepare(self) -> None:
        self._onnx.open_soon()

    @cached_property
    def _session(self) -> Any:
        session = self._onnx.session()
        first, *others = session.get_inputs()
        takes_frames = not others and first.shape[2:] == [80] and not isinstance(first.shape[1], int)
        require(
            takes_frames, f"{self.source} must take one input of (batch, any number of frames, 80), not {first.shape}"
        )
        rate = session.get_modelmeta().custom_metadata_map.get("sample_rate", str(RATE))
        require(
            rate == str(RATE), f"{self.source} is for audio at {rate} Hz; only networks for {RATE} Hz are supported"
        )
        return session

    def _run(self, samples: Array, *, int16_scale: bool) -> Array:
        name = self._session.get_inputs()[0].name
        window: Literal["hamming", "povey"] = "hamming" if name == WESPEAKER_INPUT else "povey"
        frames = network_input(samples, window, INT16_SCALE if int16_scale or name == WESPEAKER_INPUT else 1)
        return self._session.run(None, {name: frames[None]})[-1].ravel()

    def run(self, samples: Array) -> Array:
        return self._run(samples, int16_scale=self.int16_scale)

    def probe(self) -> Array:
        return unit_length(self._run(_probe_signal(), int16_scale=True))


@stored("own-network", "source network int16_scale")
@dataclass(frozen=True)
class OwnEmbedder(OnnxEmbedder):
    """The network that `egs/builtin` trains. It ships whole, so nothing has to recognise it."""

    name = "builtin"
    piece = 5 * RATE

    def probe(self) -> None:  # type: ignore[override]
        return None


@stored("speechbrain", "source hyperparameters tensors")
@dataclass(frozen=True)
class SpeechBrainEmbedder(PretrainedEmbedder):
    source: str
    hyperparameters: str
    tensors: dict[str, Array]

    @cached_property
    def _network(self) -> Callable[[Array], Array]:
        return build_network(self.source, self.hyperparameters, self.tensors)

    def run(self, samples: Array) -> Array:
        return self._network(samples)
