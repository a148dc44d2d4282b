"""Meshes joined by hand, with no loop, agents or radio."""

from random import Random

from tocsin.comms.lane import LaneState
from tocsin.comms.links import LinkTraits
from tocsin.comms.mesh import Mesh


def mesh_of(keys, *traits, seed=0):
    mesh = Mesh(keys, Random(f"{seed} {keys.id}"))
    for each in traits or [LinkTraits()]:
        mesh.add_lane(each, LaneState(), 0).set_up(True, 0)
    return mesh


class Wired(list):
    """Lanes with the same traits are on the same medium, where frames take no time."""

    def __init__(self, members, traits=None, line=False, loss=0.0, seed=0):
        traits = traits or [()] * len(members)
        super().__init__(mesh_of(k, *t, seed=seed) for k, t in zip(members, traits, strict=True))
        self.now_s, self.frames, self.log, self.news = 0.0, [], [], []
        self.urgency, self.radio_w = 0.0, None
        self._line, self._loss, self._random = line, loss, Random(seed)

    def run(self, seconds):
        end_s = self.now_s + seconds
        while True:
            for mesh in self:
                mesh.choose_links(self.urgency, self.radio_w, self.now_s)
            turns = [
                (lane.due_s, m, n) for m, x in enumerate(self) for n, lane in enumerate(x.lanes)
            ]
            due_s, index, number = min(turns)
            self.now_s = min(max(due_s, self.now_s) + 0.001, end_s)
            if self.now_s == end_s:
                return
            self._speak(index, self[index].lanes[number])

    def sent_on(self, traits):
        return [(at_s, frame, size) for at_s, on, frame, size in self.log if on == traits]

    def _speak(self, index, lane):
        if not (sealed := self[index].next_frame(lane, self.now_s)):
            return
        assert len(sealed) <= lane.traits.frame_max_bytes
        self.frames.append(self[index].keyring.open(sealed, self.now_s)[0])
        self.log.append((self.now_s, lane.traits, self.frames[-1], len(sealed)))
        lane.finished(True, self.now_s)
        for at, mesh in enumerate(self):
            near = abs(at - index) == 1 if self._line else at != index
            for other in mesh.lanes if near and self._random.random() >= self._loss else ():
                if other.up and other.traits == lane.traits:
                    self.news += [
                        (at, e.record) for e in mesh.receive(other, sealed, None, self.now_s)
                    ]
