"""One pool of threads for the whole process. onnxruntime, numba and numpy's large operations run beside each other."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 8  # beyond this, what the caller does itself is the limit
_this_thread = threading.local()


@cache
def thread_count() -> int:
    """The cores that this process may use, or `OMP_NUM_THREADS`, which is 1 inside a recipe's job."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(asked)) if asked.isdecimal() else min(cores, MOST_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), "arasid", lambda: setattr(_this_thread, "pooled", True))


os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def _shares_work() -> bool:
    """A thread of the pool never waits for another, so the pool cannot lock up."""
    return thread_count() > 1 and not hasattr(_this_thread, "pooled")


def start(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> Future[R]:
    """Calls `function` on another core if there is one, and otherwise at once."""
    if _shares_work():
        return _pool().submit(function, *args, **kwargs)
    done = Future[R]()
    done.set_result(function(*args, **kwargs))
    return done


def promised_in_order(function: Callable[[T], R], items: Iterable[T]) -> Generator[Callable[[], R], None, None]:
    """As `in_order`, but each result is had by a call, which raises that item's error and leaves the rest be."""
    if not _shares_work() or (isinstance(items, Sized) and len(items) < 2):  # one item may use the cores itself
        yield from (partial(function, item) for item in items)
        return
    waiting = deque[Future[R]]()
    try:
        for item in items:
            waiting.append(start(function, item))
            if len(waiting) > 2 * thread_count():
                yield waiting.popleft().result
        while waiting:
            yield waiting.popleft().result
    finally:
        for future in waiting:
            future.cancel()


def in_order(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on every core. Only a few items are taken ahead, so memory does not grow with their number."""
    with closing(promised_in_order(function, items)) as promises:
        for result in promises:
            yield result()
