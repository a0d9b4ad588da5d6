"""Finds the pretrained network that a user names, and reads it into an embedder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from arasid.embedders.pretrained import OnnxEmbedder, PretrainedEmbedder, SpeechBrainEmbedder
from arasid.errors import require
from arasid.models.speechbrain import CHECKPOINT, HYPERPARAMETERS, read_checkpoint
from arasid.storage import hub
from arasid.util.files import read_text


def _network_files(source: str, wanted: str, names: Sequence[str]) -> list[str]:
    """One ONNX file, or SpeechBrain's two."""
    if wanted:
        require(wanted in names, f"{source}: there is no such file")
        return [wanted]
    if HYPERPARAMETERS in names:
        require(CHECKPOINT in names, f"{source} has no {CHECKPOINT}")
        return [HYPERPARAMETERS, CHECKPOINT]
    files = sorted(name for name in names if name.endswith(".onnx"))
    require(files, f"{source} holds no model: expected model.json, {HYPERPARAMETERS} or an .onnx file")
    require(len(files) == 1, f"{source} holds several .onnx files; name one, such as {files[0]}")
    return files


def _locate(source: str) -> list[Path]:
    path = Path(source)
    if path.is_file():
        return [path]
    if path.exists():
        return [path / name for name in _network_files(source, "", [str(p.relative_to(path)) for p in path.rglob("*")])]
    place, _, file = source.partition(":")
    looks_local = place.count("/") != 1 or source[0] in "./~" or place.endswith(".onnx") or path.parent.is_dir()
    require(not looks_local, f"{source} does not exist; a hub name is owner/model")
    repository, _, revision = place.partition("@")
    return hub.fetch_chosen(repository, revision or None, partial(_network_files, source, file))


def read_network(source: str) -> PretrainedEmbedder:
    """`source` is a folder, an ONNX file, or a hub name: `owner/model[@revision][:file.onnx]`."""
    first, *checkpoint = _locate(source)
    if checkpoint:
        return SpeechBrainEmbedder(source, read_text(first), read_checkpoint(*checkpoint))
    return OnnxEmbedder(source, np.fromfile(first, np.uint8))
