"""Gets the segmentation network that a home with a pretrained speaker network keeps beside it."""

import hashlib
import logging

from arasid.errors import ArasidError, describe
from arasid.storage import hub

log = logging.getLogger(__name__)

NETWORK = hub.HubFile(
    "pyannote's segmentation network",
    "onnx-community/pyannote-segmentation-3.0",
    "onnx/model.onnx",
    "733a93b6473d019a773298e08cefa686894b1854",
    megabytes=6,
)
SHA256 = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25"


def fetch_segmentation() -> bytes | None:
    """The ONNX file, or None, with a warning, if it cannot be had."""
    try:
        content = (path := hub.fetch(NETWORK)).read_bytes()
        if hashlib.sha256(content).hexdigest() == SHA256:
            return content
        hub.discard(path)
        problem = "the file that came is damaged"
    except (ArasidError, OSError) as error:
        problem = describe(error)
    log.warning(
        "cannot get %s (%s), so our own detector finds speech; `arasid convert` tries again", NETWORK.title, problem
    )
    return None
