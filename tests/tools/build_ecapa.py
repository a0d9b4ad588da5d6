"""Builds a small ECAPA folder, and prints one clip's embedding by our loader and by SpeechBrain: FOLDER CLIP."""

import json
import sys
from pathlib import Path

import torch
from hyperpyyaml import load_hyperpyyaml
from speechbrain.inference.classifiers import EncoderClassifier

from arasid.audio.files import read_audio
from arasid.systems.networks import read_network

folder, samples = Path(sys.argv[1]), read_audio(Path(sys.argv[2]))
text = f"""
pretrained_path: {folder}
compute_features: !new:speechbrain.lobes.features.Fbank
    n_mels: 80
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    norm_type: sentence
    std_norm: False
embedding_model: !new:speechbrain.lobes.models.ECAPA_TDNN.ECAPA_TDNN
    input_size: 80
    channels: [64, 64, 64, 64, 192]
    lin_neurons: 48
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
"""
folder.mkdir()
(folder / "hyperparams.yaml").write_text(text)
torch.manual_seed(0)
torch.save(load_hyperpyyaml(text)["embedding_model"].state_dict(), folder / "embedding_model.ckpt")
theirs = EncoderClassifier.from_hparams(str(folder)).encode_batch(torch.from_numpy(samples)[None])
print(json.dumps([read_network(str(folder)).run(samples).tolist(), theirs.ravel().tolist()]))
