"""A command, timed with the library calls behind it: `command MODULE:NAME,... ARGUMENT...`."""

import json
import pkgutil
import resource
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

from bench.probes.usage import peak_mib
from tocsin.cli import main

calls_s: list[float] = []


def cpu_s() -> float:
    """With that of the workers that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(call: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*arguments: Any, **options: Any) -> Any:
        began_s = cpu_s()
        answer = call(*arguments, **options)
        calls_s.append(cpu_s() - began_s)
        return answer

    return wrapper


if __name__ == "__main__":
    # A command imports its calls only when it runs, so it finds these in their place.
    for target in filter(None, sys.argv[1].split(",")):
        module, _, name = target.partition(":")
        owner = pkgutil.resolve_name(module)
        setattr(owner, name, timed(getattr(owner, name)))
    try:
        with redirect_stdout(StringIO()) as output:
            main(sys.argv[2:], "tocsin")
    except SystemExit as ended:
        assert not ended.code, output.getvalue()
    assert calls_s or not sys.argv[1], f"{sys.argv[1]} was never called"
    print(json.dumps([cpu_s(), sum(calls_s), peak_mib()]))
