"""Gives pytest the `testbed` fixture wherever Tocsin is installed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tocsin.sim.harness import Testbed


@pytest.fixture
def testbed() -> Iterator[Callable[..., Testbed]]:
    """Builds a `tocsin.sim.harness.Testbed` from the same arguments, and closes it afterwards."""
    from tocsin.sim.harness import Testbed  # Late: this module loads in every pytest run.

    with ExitStack() as stack:

        def build(*agents: Any, **options: Any) -> Testbed:
            return stack.enter_context(Testbed(*agents, **options))

        yield build
