"""Run picklable jobs in local processes or on a Dask cluster, and survive lost workers."""

import multiprocessing
import os
import signal
import traceback
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from tocsin.runtime.errors import InputError

ATTEMPTS = 3
CONNECT_TIMEOUT_S = 15


class Lost:
    """In place of a result: each worker that tried this job died."""


def run_jobs[Job, Result](
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    processes: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Result | Lost]]:
    """Yields each job's index and result as it ends. What `work` raises is raised here.

    Workers import `work` afresh, so a script must call this under `if __name__ == "__main__"`.
    """
    if scheduler and jobs:
        return _on_cluster(work, jobs, scheduler)
    return _locally(work, jobs, processes or os.process_cpu_count() or 1)


def _locally[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], processes: int
) -> Iterator[tuple[int, Result | Lost]]:
    # The standard pools fail every job, or hang, when one worker dies. A pipe each tells which.
    waiting, deaths = deque(range(len(jobs))), Counter[int]()
    busy: dict[Any, int] = {}
    idle: list[Connection] = []
    context, workers = multiprocessing.get_context("spawn"), []
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                if not idle:
                    ours, theirs = context.Pipe()
                    workers.append(context.Process(target=_serve, args=(work, theirs), daemon=True))
                    workers[-1].start()
                    theirs.close()
                    idle.append(ours)
                pipe = idle.pop()
                busy[pipe] = waiting.popleft()
                with suppress(ConnectionError):  # It died idle, which reading will show.
                    pipe.send(jobs[busy[pipe]])
            ready: list[Any] = wait(busy)
            for pipe in ready:
                index = busy.pop(pipe)
                try:
                    result, error = pipe.recv()
                except EOFError, OSError:
                    deaths[index] += 1
                    if deaths[index] < ATTEMPTS:
                        waiting.appendleft(index)
                    else:
                        yield index, Lost()
                    continue
                if error:
                    raise error
                idle.append(pipe)
                yield index, result
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def _serve[Job, Result](work: Callable[[Job], Result], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer.
    with suppress(EOFError, ConnectionError):  # The parent is gone.
        while True:
            job = pipe.recv()
            try:
                pipe.send((work(job), None))
            except Exception as error:
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
                pipe.send((None, error))


def _on_cluster[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str
) -> Iterator[tuple[int, Result | Lost]]:
    """The scheduler gives a lost worker's jobs to others, and waits if none is left."""
    from distributed import Client, KilledWorker, as_completed

    try:
        client: Any = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        fix = "start one with `dask scheduler --host 127.0.0.1`, and give tcp://HOST:PORT"
        raise InputError(f"no Dask scheduler at {scheduler}: {error}; {fix}") from None
    with client:
        futures = client.map(work, jobs, pure=False)
        index_of = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            if future.cancelled():
                raise InputError(f"the Dask scheduler at {scheduler} went away; start it again")
            try:
                yield index_of[future.key], future.result()
            except KilledWorker:
                yield index_of[future.key], Lost()
            future.release()  # Or the loss of its worker would run it again.
