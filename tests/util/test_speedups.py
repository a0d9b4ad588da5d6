"""What is done a quicker way gives the same answer."""

import multiprocessing
import threading

import numpy as np
import pytest
from helpers import dinner_across_a_room, run, voice, wav

from arasid.util import threads
from arasid.util.arrays import quantiles, seeded


@pytest.mark.parametrize("shape", [(1,), (2,), (501,), (40, 4), (3, 3)])
@pytest.mark.parametrize("shares", [0.0, 0.5, 1.0, [0.03, 0.4, 0.99]])
def test_quantiles_are_numpys(shape, shares):
    values = seeded(shape).normal(size=shape)
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(values, shares, axis=0), strict=True)


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 3)
    threads._pool.cache_clear()
    yield
    threads._pool.cache_clear()


def test_work_is_shared_keeps_its_order_and_may_share_work_itself(three_threads):
    together = threading.Barrier(3, timeout=30)

    def total(count):
        together.wait()
        return sum(threads.in_order(abs, range(count)))

    assert list(threads.in_order(total, range(9))) == [count * (count - 1) // 2 for count in range(9)]


def test_few_items_are_taken_ahead_and_an_error_comes_in_its_place(three_threads):
    items = iter(range(-2, 1000))
    results = threads.in_order(lambda number: 2 / number, items)
    assert [next(results), next(results)] == [-1, -2]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(items) < 10


def test_a_forked_process_has_threads_of_its_own(three_threads):
    assert list(threads.in_order(abs, range(20))) == list(range(20))
    child = multiprocessing.get_context("fork").Process(target=lambda: threads.start(abs, 1).result(20))
    child.start()
    child.join()
    assert child.exitcode == 0


def test_answers_do_not_depend_on_the_number_of_cores(corpus, tmp_path):
    talk, broken = (
        wav(tmp_path / "talk.wav", dinner_across_a_room("ann", "guest", "bo", "ann")),
        tmp_path / "broken.wav",
    )
    broken.write_text("no audio")
    files = [wav(tmp_path / f"{n}.wav", voice(n, 2)) for n in range(9)]
    printed = []
    for count in "13":
        own = {"OMP_NUM_THREADS": count, "ARASID_HOME": str(tmp_path / count)}
        run("arasid", "enroll", "ann", talk, "--voice", 1, env=own)
        done = run("arasid", "identify", *files[:4], broken, talk, *files[4:], "--json", env=own, status=2)
        printed.append((done.stdout, done.stderr))
    assert printed[0] == printed[1] and '"speaker": "ann"' in printed[0][0]


@pytest.mark.parametrize("live", [False, True])
def test_separate_rooms_get_the_same_answers_side_by_side(family, three_threads, monkeypatch, live):
    rooms = np.column_stack([dinner_across_a_room(name) for name in ("ann", "cy", "guest")])

    def answers():
        stream = family.stream(per_channel=True)
        return stream.push(rooms) + stream.close() if live else family.identify(rooms, per_channel=True)

    together = answers()
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    assert together == answers() and {answer.channel for answer in together} == {0, 1, 2}


def test_listing_a_home_imports_no_numpy(family):
    said = run("arasid", "list", "--home", family.path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "ann" in said.stdout and "msgspec" in said.stderr and "numpy" not in said.stderr
