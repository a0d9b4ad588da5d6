import tracemalloc
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from arasid.util.intervals import merged, outside

INTERVALS = st.lists(st.tuples(st.integers(0, 60), st.integers(-2, 9)).map(lambda own: (own[0], sum(own))), max_size=12)


def seconds(intervals):
    return {second for start, end in intervals for second in range(start, end)}


@given(INTERVALS, st.integers(0, 4))
def test_a_union_holds_every_second_and_the_short_gaps_in_any_order(intervals, gap):
    union, held = merged(intervals, gap), seconds(intervals)
    short_gaps = [(before + 1, after) for before, after in pairwise(sorted(held)) if after - before - 1 <= gap]
    assert seconds(union) == held | seconds(short_gaps)
    assert all(start < end for start, end in union)
    assert all(after[0] - before[1] > gap for before, after in pairwise(union))
    assert union == merged(sorted(intervals), gap) == merged(reversed(intervals), gap) == merged(union, gap)


@given(INTERVALS, st.integers(0, 30), st.integers(30, 70))
def test_what_lies_outside_a_union_is_the_rest(intervals, start, end):
    parts = list(outside((start, end), merged(intervals)))
    assert seconds(parts) == set(range(start, end)) - seconds(intervals)
    assert parts == merged(parts)


def test_a_long_log_is_not_held_whole_though_its_clock_was_set_back():
    minutes = ((60.0 * n, 60.0 * n + 59) for run in (range(10_000, 20_000), range(10_000)) for n in run)
    tracemalloc.start()
    try:
        union, (_, peak) = merged(minutes, 2), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert union == [(0, 60 * 20_000 - 1)]
    assert peak < 200_000  # bytes; all of them take over 2 MB
