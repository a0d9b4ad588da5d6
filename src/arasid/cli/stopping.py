"""SIGTERM and Ctrl-C for commands that run until they are told to stop."""

import os
import select
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_S = 2


@contextmanager
def stop_on_signals() -> Iterator[tuple[threading.Event, threading.Event]]:
    """Yields two events: one set by the signal, and one set when whoever keeps us waiting has had long enough."""
    stop, overdue = threading.Event(), threading.Event()

    def asked(*_: object) -> None:
        if not stop.is_set():
            stop.set()
            signal.setitimer(signal.ITIMER_REAL, GRACE_S, GRACE_S)

    def unblock(*_: object) -> None:
        # Python retries a write that a signal interrupted, so a stream that nobody reads is swapped from under it.
        overdue.set()
        for stream in (sys.stdout, sys.stderr):
            if stream and not select.select([], [stream], [], 0)[1]:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    signal.signal(signal.SIGALRM, unblock)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, asked)
    try:
        yield stop, overdue
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
