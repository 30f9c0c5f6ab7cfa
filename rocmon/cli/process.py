"""Settings of the interpreter and the allocator that suit rocmon's own process, but not a host's."""

import atexit
import ctypes
import gc
import os
import sys

_M_ARENA_MAX = -8


def tune_process() -> None:
    # rocmon does no linear algebra, and starting a pool of threads for it takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for cycles among the libraries' objects, as they load and again at exit, is a fifth of a routine pass.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc gives each thread a heap, and each keeps its own peak. One for all takes a third less memory.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
