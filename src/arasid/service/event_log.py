"""The log of what `listen` heard: one JSON object a line, each on the disk before the next is written."""

import json
import logging
import os
from pathlib import Path

from arasid.conversation.answers import Answer
from arasid.errors import describe
from arasid.files import PRIVATE_FILE, sync

log = logging.getLogger(__name__)


class EventLog:
    def __init__(self, path: Path) -> None:
        self._path, self._failing = path, False
        self._append(b"")
        sync(path.parent)

    def _append(self, line: bytes) -> None:
        # Opened each time, so that the file can be rotated or deleted while we listen.
        with open(self._path, "a+b", opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE)) as file:
            size = file.seek(0, os.SEEK_END)
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"  # by a power cut or a full disk
            file.write(b"\n" + line if torn else line)
            file.flush()
            os.fsync(file.fileno())

    def write(self, answer: Answer) -> None:
        try:
            self._append(json.dumps(answer.as_dict(), ensure_ascii=False).encode() + b"\n")
            self._failing = False
        except OSError as error:
            if not self._failing:
                log.warning("cannot write to %s (%s); listening goes on", self._path, describe(error))
            self._failing = True
