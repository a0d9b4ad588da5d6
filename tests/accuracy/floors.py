"""What the tests of accuracy share. A limit that fails has found a fault: mend the product, and leave the limit."""

import shutil

import numpy as np
from helpers import provided

from arasid.home.segmentation import NETWORK, fetch_segmentation
from benchmarks.common.judging import Command


def command_for(model, hub_cache, monkeypatch):
    """The command line, with homes of `builtin` or of `campplus`, which has the segmentation network as by default."""
    if model == "builtin":
        return Command(["--preset", "builtin"])
    cached = hub_cache / f"models--{NETWORK.repository.replace('/', '--')}/snapshots/{NETWORK.revision}/{NETWORK.name}"
    cached.parent.mkdir(parents=True)
    shutil.copy(provided("ARASID_SEGMENTATION", "pyannote's segmentation network"), cached)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub_cache))
    assert fetch_segmentation()
    return Command(["--preset", "neural", "--model", provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file")])


def outside(figures, limits):
    """The figures that pass their limits. That of `right` is a floor; the others count errors, and have ceilings."""
    assert figures.keys() == limits.keys()
    within = {name: np.greater_equal if name == "right" else np.less_equal for name in limits}
    return {name: figures[name] for name, limit in limits.items() if not within[name](figures[name], limit).all()}
