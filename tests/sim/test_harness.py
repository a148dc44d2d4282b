import pytest

from tocsin.runtime import Agent, Shared


class Knock(Shared, frozen=True):
    pass


class Knocker(Agent):
    def start(self):
        self.after(1, lambda: self.share(Knock()))


def test_asking_what_was_heard_with_nobody_listening_is_no_silent_nothing(testbed):
    bed = testbed(Knocker, nodes=2)
    bed.run(minutes=2)
    with pytest.raises(LookupError, match=r"subscribes to Heard\[Knock\]"):
        bed[1].heard(Knock)
