"""One parallel job: `python -m arasid.recipe.engine.worker FOLDER JOB` does its share of the tasks left in FOLDER."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TextIO

from arasid.errors import ArasidError, describe
from arasid.recipe.engine.runner import run_logged
from arasid.util.files import atomic_file


def result_file(folder: Path, index: int) -> Path:
    return folder / f"{index}.result"


def work(folder: Path, job: int, log: TextIO) -> int:
    handler, logger = logging.StreamHandler(log), logging.getLogger("arasid")
    handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    try:
        # These pickles pass between the processes of one step, and are deleted when it ends.
        function, tasks = pickle.loads((folder / f"{job}.job").read_bytes())
        for index, task in tasks:
            with redirect_stdout(log), redirect_stderr(log):
                result = function(task)
            with atomic_file(result_file(folder, index)) as partial, partial.open("wb") as file:
                pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    except (ArasidError, OSError) as error:
        print(f"ERROR {describe(error)}", file=log)
        return 1
    except Exception:
        traceback.print_exc(file=log)
        return 1
    return 0


def follow_parent() -> None:
    """Ctrl-C is the step's to handle, and a worker whose step was killed must not linger with its lock."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()


def work_logged(folder: Path, job: int, log: Path, command: str) -> int:
    return run_logged(log, command, lambda file: work(folder, job, file))


if __name__ == "__main__":
    sys.exit(work(Path(sys.argv[1]), int(sys.argv[2]), sys.stderr))
