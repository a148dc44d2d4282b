"""The matrices here are small, and on a busy computer BLAS threads spin for many times the work."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For long library calls. The caller's own setting holds again after them."""
    with _libraries().limit(limits=1):
        yield


@cache  # Finding them takes longer than planning a flight.
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
