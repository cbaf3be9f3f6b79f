"""kinetrace's limits on threads never reach its caller."""

import threading
from itertools import islice

import cv2
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import kinetrace
from kinetrace.execution.threads import made_ahead, single_threaded_libraries
from support import moving_square


def counts():
    return {cv2.getNumThreads(), *(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")}


@pytest.fixture(autouse=True)
def _two_threads(model):
    before = cv2.getNumThreads()
    cv2.setNumThreads(2)
    with threadpool_limits(2):
        yield
    cv2.setNumThreads(before)


@pytest.mark.parametrize("jobs", [1, 2])
def test_between_the_items_of_a_generator(model, new_clips, jobs):
    before = counts()
    assert 2 in before
    for items in (
        model.predict_many(new_clips, jobs=jobs),
        kinetrace.stream_trajectories(moving_square(30), jobs=jobs),
    ):
        next(items)
        assert counts() == before
        assert all(counts() == before for _ in items)


def test_blocks_that_end_out_of_order():
    before, first, second = counts(), single_threaded_libraries(), single_threaded_libraries()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert counts() == {1}
    second.__exit__(None, None, None)
    assert counts() == before


def test_items_are_made_ahead_on_another_thread_but_not_far():
    made = []
    items = made_ahead((made.append(threading.get_ident()) or n for n in range(1000)), 10)
    assert list(islice(items, 25)) == list(range(25))
    items.close()
    assert 25 <= len(made) <= 60
    assert threading.get_ident() not in made
