import threading
import time

import pytest
import torch
from threadpoolctl import threadpool_info

from gwlcore.parallel import parallel_map, threaded


def threads(number):
    return number, {torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())}


def test_a_task_computes_on_one_thread_and_leaves_the_callers_alone():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert list(parallel_map(threads, [(1,), (2,)])) == [(1, {1}), (2, {1})]
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


def test_processes_give_the_results_in_order():
    assert list(parallel_map(pow, ((number, 2) for number in range(9)), cores=True)) == [
        n * n for n in range(9)
    ]
    assert list(parallel_map(pow, [], cores=True)) == []


def test_threads_give_the_results_in_order_and_start_no_more_threads(monkeypatch):
    monkeypatch.setattr("gwlcore.parallel._own_cores", lambda: 3)

    def work(number):
        time.sleep(0.01 * (number % 2))
        return number, {threading.get_ident()} == set(threaded(lambda _: threading.get_ident(), range(4)))

    assert list(threaded(work, range(9))) == [(number, True) for number in range(9)]
    assert threading.get_ident() not in set(threaded(lambda _: threading.get_ident(), range(4)))
    with pytest.raises(ZeroDivisionError):
        list(threaded(lambda number: 1 / number, range(9)))
