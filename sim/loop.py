"""An asyncio loop whose clock jumps to the next timer instead of waiting for it."""

import asyncio
import selectors
from typing import Any


class _Clockwork(selectors.SelectSelector):
    """Where a real loop would sleep, time moves on. It does no I/O."""

    now_s = 0.0

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("every task is waiting, and no timer will wake one")
        self.now_s += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._clockwork = _Clockwork()
        super().__init__(self._clockwork)
        # After months, a nanosecond is lost in rounding, and a due timer would never fire.
        self._clock_resolution = 1e-6

    def time(self) -> float:
        return self._clockwork.now_s

    def run_forever(self) -> None:
        # A notebook or an async test has a loop of its own running. This one never blocks.
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            super().run_forever()
        finally:
            asyncio._set_running_loop(outer)

    def run_until(self, time_s: float) -> None:
        stop = self.call_at(time_s, self.stop)
        try:
            self.run_forever()
        finally:
            stop.cancel()
