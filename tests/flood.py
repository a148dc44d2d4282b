"""What the tests that flood a live input share."""

import gc
import tracemalloc
from contextlib import contextmanager


@contextmanager
def keeping_under(max_bytes):
    """Fails if more than this, of what was allocated inside, is still held at the end."""
    tracemalloc.start()
    try:
        yield
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < max_bytes
    finally:
        tracemalloc.stop()
