"""Settings for a process that is ours alone."""

import atexit
import gc


def tune_garbage_collector() -> None:
    gc.set_threshold(50_000)  # importing makes many objects and little garbage
    atexit.register(gc.freeze)  # so that the interpreter does not search it all for cycles as it ends
