"""onnxruntime, which tells nobody anything."""

import threading
from typing import Any

from arasid.errors import ArasidError
from arasid.util.arrays import Array
from arasid.util.threads import start


class OnnxNetwork:
    """The bytes of an ONNX file, which therefore cannot name other files. Threads share its one session."""

    def __init__(self, content: Array | bytes, name: str) -> None:
        self._content, self._name, self._opening = content, name, threading.Lock()
        self._session: Any = None

    def open_soon(self) -> None:
        """Makes the session on another core, if there is one."""
        if self._session is None:
            import onnxruntime  # noqa: F401  # here, since two threads that import only hold each other up

            start(self.session)

    def session(self) -> Any:
        """An `InferenceSession` of one thread: separate pieces of audio share cores better than one piece's layers."""
        import onnxruntime  # `arasid/__init__.py` has turned its telemetry off

        with self._opening:
            if self._session is None:
                onnxruntime.disable_telemetry_events()
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = 1, 3
                try:
                    self._session = onnxruntime.InferenceSession(
                        bytes(self._content), options, providers=["CPUExecutionProvider"]
                    )
                except Exception as error:  # it raises types of its own
                    raise ArasidError(f"{self._name} cannot be loaded: {str(error).strip()[:300]}") from None
        return self._session
