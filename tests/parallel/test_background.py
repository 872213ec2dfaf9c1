import threading

import pytest

import aftertaste as at
from aftertaste.parallel.background import overlapping_map


def test_two_items_run_at_once_and_come_back_in_order():
    both = threading.Barrier(2, timeout=10)

    def meet(number):
        both.wait()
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
