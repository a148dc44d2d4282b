import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from tocsin.models.replay import CHUNK_ROWS, replay
from tocsin.runtime.logs import Log
from tocsin.runtime.messages import Channel


def numpy_threads():
    return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}


def test_a_long_call_uses_one_thread_and_gives_the_caller_its_own_back():
    times_s, seen = np.arange(float(CHUNK_ROWS)), []
    log = Log([Channel("x")], times_s, np.sin(times_s, dtype=np.float32)[:, None])
    with threadpool_limits(2, "blas"):
        replay([log], progress=lambda _: seen.append(numpy_threads()))
        assert (seen, numpy_threads()) == ([{1}], {2})
