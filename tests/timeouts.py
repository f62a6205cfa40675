"""A timeout that makes a test fail, rather than hang, when an algorithm is quadratic."""

import multiprocessing

TIMEOUT_SECONDS = 20
"""Hundreds of times what linear code needs for the tests' inputs, and less than quadratic code."""


def run_with_timeout(function, *args):
    """Return `function(*args)`, computed in a subprocess so that a C loop can be terminated.

    `function` must be importable by its module's name.
    """
    with multiprocessing.Pool(1) as pool:
        return pool.apply_async(function, args).get(TIMEOUT_SECONDS)
