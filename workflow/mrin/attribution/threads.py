"""Linear algebra on several cores, as separate jobs.

NumPy, SciPy and the backend each keep threads that spin between calls. Taking turns on the same cores, they are slower
than one thread.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

_MOST = 4  # jobs at a time, since each takes memory

T = TypeVar("T")


def side_by_side(function: Callable[..., T], *arguments: Sequence[Any]) -> Iterator[T]:
    """As `map`, on as many cores as BLAS may use."""
    cores = max((each["num_threads"] for each in _blas().info()), default=1)
    jobs, context = max(1, min(cores, len(arguments[0]), _MOST)), copy_context()
    with blas_threads(max(1, cores // _MOST)), ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(lambda *each: context.copy().run(function, *each), *arguments)


def blas_threads(count: int) -> AbstractContextManager[Any]:
    return _blas().limit(limits=count)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
