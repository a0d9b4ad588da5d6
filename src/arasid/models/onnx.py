"""onnxruntime, which tells nobody anything."""

import os
from typing import Any

from arasid.arrays import Array
from arasid.errors import ArasidError


def open_session(network: Array | bytes, name: str = "the network") -> Any:
    """An `InferenceSession` for the bytes of an ONNX file, which therefore cannot name other files."""
    import onnxruntime  # `arasid/__init__.py` has turned its telemetry off

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = int(os.environ.get("OMP_NUM_THREADS", "1")), 3
    try:
        return onnxruntime.InferenceSession(bytes(network), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # it raises types of its own
        raise ArasidError(f"{name} cannot be loaded: {str(error).strip()[:300]}") from None
