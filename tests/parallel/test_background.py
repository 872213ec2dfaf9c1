import threading

import pytest

import aftertaste as at
from aftertaste.parallel.background import both, overlapping_map
from aftertaste.parallel.memory import use_budget


def test_two_items_run_at_once_and_come_back_in_order():
    barrier = threading.Barrier(2, timeout=10)

    def meet(number):
        barrier.wait()
        return -number

    with at.use_threads(2):
        assert list(overlapping_map(meet, range(6))) == [0, -1, -2, -3, -4, -5]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failure_comes_in_its_turn_and_little_is_read_past_it(threads):
    numbers = iter([1, 2, 0, *range(1, 50)])
    with at.use_threads(threads):
        results = overlapping_map(lambda number: 2 / number, numbers)
        assert [next(results), next(results)] == [2, 1]
        with pytest.raises(ZeroDivisionError):
            next(results)
    assert len(list(numbers)) >= 47


def test_two_steps_overlap_only_where_there_is_room():
    def threads_used():
        return len(set(both(threading.get_ident, threading.get_ident, rows=100_000)))

    with at.use_threads(2):
        assert threads_used() == 2
        with use_budget("1GB"):
            assert threads_used() == 1
