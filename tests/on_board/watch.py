"""Samples in; out, whether each wakes the computer, and the heap in use after it."""

import gc
import json
import sys

from sentinel.board import Hardware, Lookout, Sentinel, Student, lines  # All of it is on the heap.


class Piped(Hardware):
    def power_computer(self, on):
        pass

    power_sensors = power_computer

    def read(self):
        return values


with open("sentinel.json") as text, open("student.bin", "rb") as file:
    settings, student = json.load(text), Student(file.read())
gc.collect()
sentinel = Sentinel(Piped(), Lookout(student, settings["rises"], settings["limits"]), "")
for number, line in enumerate(sys.stdin):
    values, now_s = json.loads(line), 1000 * number
    sentinel.answer(lines.encode({"do": "halt", "off_s": 150, "interval_s": 100}), now_s)
    for after_s in (20, 100, 100):
        sentinel.tick(now_s + after_s)
    woken = sentinel.computer_on
    sentinel.tick(now_s + 150)
    assert lines.decode(sentinel.answer(lines.encode({"do": "buffer", "from": 0}), now_s))[
        "samples"
    ]
    gc.collect()
    print(json.dumps([woken, gc.mem_alloc()]))
