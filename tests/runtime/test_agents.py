import asyncio
from itertools import pairwise

import pytest

from tocsin.runtime import Agent, Heard, Message, Retained, Shared, on
from tocsin.runtime.agent import MAILBOX_MAX
from tocsin.runtime.messages import Fault, Sample


class Note(Message, frozen=True):
    number: int


class Echo(Message, frozen=True):
    number: int


class Setting(Retained, frozen=True):
    number: int


class Echoer(Agent):
    @on
    def echo(self, note: Note) -> None:
        self.publish(Echo(note.number))


class Fragile(Agent):
    @on
    def divide(self, note: Note) -> None:
        self.publish(Echo(100 // note.number))

    @on
    def recall(self, setting: Setting) -> None:
        self.publish(Echo(setting.number))


def numbers(probe):
    return [echo.number for echo in probe.messages(Echo)]


def test_a_crashed_agent_restarts_alone_and_is_handed_the_retained_state(testbed):
    bed = testbed(Fragile, Echoer)
    bed.allow_crashes = True
    bed[0].publish(Setting(7))
    bed[0].publish(Note(0))
    bed[0].publish(Note(50))
    assert numbers(bed[0]) == [7, 0, 50]

    bed.run(1.5)
    bed[0].publish(Note(50))

    assert numbers(bed[0])[3:] == [7, 50, 2]
    faults = [f.reason for f in bed[0].messages(Fault) if f.part == "agent Fragile"]
    assert faults == ["ZeroDivisionError: division by zero", None]


def test_an_agent_that_cannot_start_backs_off_to_once_a_minute(testbed):
    starts = []

    class Hopeless(Agent):
        def start(self):
            starts.append(self.now_s)
            raise OSError

    bed = testbed(Hopeless)
    bed.allow_crashes = True
    bed.run(minutes=5)

    assert [round(b - a) for a, b in pairwise(starts[:8])] == [
        1,
        2,
        4,
        8,
        16,
        32,
        60,
    ]
    assert bed[0].messages(Sample)


def test_a_crash_ends_the_timers_and_tasks_of_that_instance(testbed):
    ticks = []

    class Ticker(Fragile):
        def start(self):
            self.every(1, lambda: ticks.append(self))
            self.spawn(self.work())

        async def work(self):
            while True:
                await asyncio.sleep(1)
                ticks.append(self)

    bed = testbed(Ticker)
    bed.allow_crashes = True
    bed.run(2)
    first = ticks[0]
    bed[0].publish(Note(0))
    ticks.clear()
    bed.run(10)

    assert ticks and first not in ticks


def test_an_async_handler_gets_messages_in_order_and_sheds_the_oldest(testbed):
    class Slow(Agent):
        @on
        async def echo(self, note: Note) -> None:
            await asyncio.sleep(0.01)
            self.publish(Echo(note.number))

    bed = testbed(Slow)
    bus = bed[0].station.node.bus
    bed.act(lambda: [bus.publish(Note(n)) for n in range(MAILBOX_MAX + 5)])
    bed.run(20)

    assert numbers(bed[0]) == list(range(5, MAILBOX_MAX + 5))


def test_an_agent_that_floods_the_bus_is_the_one_that_fails(testbed):
    class Flooder(Agent):
        @on
        def flood(self, note: Note) -> None:
            while True:
                self.publish(Echo(0))

    bed = testbed(Flooder)
    bed.allow_crashes = True
    bed[0].publish(Note(1))

    wards = bed[0].station.node.supervisor.wards
    assert [name for name, ward in wards.items() if ward.crashes] == ["Flooder"]


def test_a_message_too_large_for_the_radio_fails_in_the_agent_that_shares_it(testbed):
    class Essay(Shared, frozen=True):
        text: str

    class Writer(Agent):
        def start(self):
            self.share(Essay("x" * 500))

    with pytest.raises(ValueError, match="Essay takes 504 bytes"):
        testbed(Writer).run(1)


class News(Shared, frozen=True):
    text: str


def test_a_handler_for_a_shared_type_is_told_to_use_heard(testbed):
    class Mistaken(Agent):
        @on
        def listen(self, news: News) -> None: ...

    with pytest.raises(TypeError, match=r"write Heard\[News\]"):
        testbed(Mistaken).run(1)


def test_a_node_without_the_code_for_a_type_still_carries_it(testbed):
    class Reporter(Agent):
        def start(self):
            if self.node.name == "node-0":
                self.after(300, lambda: self.share(News("hello")))

    bed, heard = testbed(Reporter, nodes=4, spacing_m=900), []
    assert (0, 3) not in bed.network.channel.links
    bed[3].station.node.bus.subscribe(Heard[News], heard.append, pytest.fail)
    bed.run(minutes=15)

    assert [(h.name, h.message) for h in heard] == [("node-0", News("hello"))]


def test_offloaded_work_arrives_after_its_modelled_time(testbed):
    class Planner(Agent):
        @on
        async def plan(self, note: Note) -> None:
            self.publish(Echo(await self.node.platform.offload(lambda: note.number * 2, 30)))

    bed = testbed(Planner)
    bed[0].publish(Note(4))
    bed.run(29)
    assert numbers(bed[0]) == []
    bed.run(2)
    assert numbers(bed[0]) == [8]


def test_a_handler_may_name_its_message_by_a_type_alias(testbed):
    type Asked = Note

    class Aliased(Agent):
        @on
        def echo(self, note: Asked) -> None:
            self.publish(Echo(note.number))

    bed = testbed(Aliased)
    bed[0].publish(Note(3))
    assert numbers(bed[0]) == [3]
