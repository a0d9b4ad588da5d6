"""SpeechBrain's speaker networks. Their `hyperparams.yaml` can name any code, so it is read as data, never run."""

import importlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from arasid.errors import ArasidError, require
from arasid.util.arrays import RATE, Array

HYPERPARAMETERS, CHECKPOINT = "hyperparams.yaml", "embedding_model.ckpt"
# The classes that each of a network's three parts may be.
PARTS = {
    "compute_features": ("speechbrain.lobes.features.Fbank", "speechbrain.lobes.features.MFCC"),
    "mean_var_norm": ("speechbrain.processing.features.InputNormalization",),
    "embedding_model": (
        "speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN",
        "speechbrain.lobes.models.Xvector.Xvector",
        "speechbrain.lobes.models.ResNet.ResNet",
    ),
}
ACTIVATIONS = tuple(f"!name:torch.nn.{name}" for name in ("ReLU", "LeakyReLU", "GELU", "SiLU", "Tanh"))


def _imported(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        mend = 'in a clone of arasid, run pip install ".[speechbrain]"'
        raise ArasidError(f"this network needs the speechbrain extra: {mend} ({error})") from None


def _named(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(_imported(module), name)


def read_parts(hyperparameters: str) -> dict[str, tuple[str, dict[str, Any]]]:
    """The class and the arguments of each of `PARTS`. An activation is given by its name in `ACTIVATIONS`."""
    import yaml

    def entries(node: Any) -> dict[str, Any]:
        return {key.value: item for key, item in node.value} if isinstance(node, yaml.MappingNode) else {}

    top = entries(yaml.compose(hyperparameters, yaml.SafeLoader))

    def followed(node: Any) -> Any:
        reference = re.fullmatch(r"<(\w+)>", node.value) if node.tag == "!ref" else None
        return followed(top[reference[1]]) if reference else node

    def value(node: Any) -> Any:
        node = followed(node)
        if isinstance(node, yaml.SequenceNode) and not node.tag.startswith("!"):
            return [value(item) for item in node.value]
        return node.tag if node.tag in ACTIVATIONS else yaml.SafeLoader("").construct_object(node, deep=True)

    parts, named = {}, top | entries(top.get("modules"))
    for part, allowed in PARTS.items():
        require(part in named, f"it has no {part}")
        node = followed(named[part])
        require(node.tag.removeprefix("!new:") in allowed, f"its {part} must be one of {', '.join(allowed)}")
        parts[part] = node.tag.removeprefix("!new:"), {key: value(item) for key, item in entries(node).items()}
    return parts


def build_network(source: str, hyperparameters: str, tensors: Mapping[str, Array]) -> Callable[[Array], Array]:
    """Gives the embedding (dimensions,) of samples (samples,)."""
    _imported("speechbrain")
    torch = _imported("torch")

    def built(name: str, arguments: dict[str, Any]) -> Any:
        return _named(name)(
            **{key: _named(item.partition(":")[2]) if item in ACTIVATIONS else item for key, item in arguments.items()}
        ).eval()

    try:
        parts = read_parts(hyperparameters)
        require(parts["compute_features"][1].get("sample_rate", RATE) == RATE, f"it is not for audio at {RATE} Hz")
        features, normalise, network = (built(*part) for part in parts.values())
        require(normalise.norm_type == "sentence", "it must normalise features by sentence")
        network.load_state_dict({name: torch.from_numpy(array) for name, array in tensors.items()})
    except Exception as error:  # YAML, SpeechBrain and torch raise types of their own
        raise ArasidError(f"{source} cannot be loaded: {str(error).strip()[:300]}") from None

    def embed(samples: Array) -> Array:
        with torch.inference_mode():
            audio, whole = torch.from_numpy(samples / np.abs(samples).max(initial=1e-9))[None].float(), torch.ones(1)
            return network(normalise(features(audio), whole), whole).numpy().ravel()

    return embed


def read_checkpoint(path: Path) -> dict[str, Array]:
    """Each tensor by its name. Nothing but weights is unpickled."""
    torch = _imported("torch")
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:
        raise ArasidError(f"{path} is damaged, or holds more than weights") from None
    return {name: tensor.numpy() for name, tensor in tensors.items()}
