"""Tells who is speaking from across a room. `from arasid import Home` is the way in."""

import os
from typing import TYPE_CHECKING, Any

from arasid.errors import ArasidError

if TYPE_CHECKING:
    from arasid.home.home import Home

__all__ = ["ArasidError", "Home"]

# onnxruntime uploads telemetry and keeps a device id unless this is set before it starts (its Privacy.md).
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    if name == "Home":  # on demand, so that the job runner and `--help` start without numpy
        from arasid.home.home import Home

        return Home
    raise AttributeError(f"module 'arasid' has no attribute {name!r}")
