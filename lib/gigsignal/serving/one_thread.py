"""Keeps a pool's matrix products on the calling thread. On a busy machine, waking another takes milliseconds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_TURN = threading.Lock()
"""The limit holds for the whole process, so two requests that set it at once could fail to lift it."""


@contextmanager
def on_one_thread() -> Iterator[None]:
    with _TURN, _blas().limit(limits=1):
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
