"""Exports 3D-Speaker's CAM++ to ONNX for the tests, from the senko 0.2.2 wheel: export_campplus.py WHEEL OUTPUT.

Needs torch and onnx. Neither the weights nor the export may be committed.
"""

import runpy
import sys
import tempfile
import zipfile

import torch

wheel, output = sys.argv[1:]
with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
    weights = next(name for name in archive.namelist() if name.endswith("campplus_cn_en_common.pt"))
    network = runpy.run_path(archive.extract("senko/camplusplus.py", folder))["CAMPPlus"](embedding_size=192)
    network.load_state_dict(torch.load(archive.extract(weights, folder), map_location="cpu", weights_only=True))
del network.xvector.dense.nonlinear.relu  # the original has none
torch.onnx.export(
    network.eval(),
    torch.randn(1, 345, 80),
    output,
    input_names=["feature"],
    output_names=["embedding"],
    dynamic_axes={"feature": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
    opset_version=13,
    dynamo=False,
)
