"""Keeps a node's mesh in its database."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from tocsin.comms.frames import Fragment
from tocsin.comms.keyring import Grant, KeyChange
from tocsin.comms.keys import Keys, SignedRoster
from tocsin.comms.kinds import PARCEL, UPDATE, kind_numbered
from tocsin.comms.lane import LaneState
from tocsin.comms.ledger import Entry
from tocsin.comms.links import Link
from tocsin.comms.mesh import Mesh
from tocsin.comms.records import Record
from tocsin.comms.trust import Trust
from tocsin.comms.wire import RejectedError
from tocsin.runtime.host import DATABASE_NAME, reading_database
from tocsin.runtime.node import Node


class MeshStore:
    """Spent airtime and first receipts age only by time that has surely passed."""

    def __init__(self, node: Node, keys: Keys, links: Sequence[tuple[str, Link]]) -> None:
        self._node, store = node, node.store
        leased, grants = store.get("versions", int) or 0, store.get("grants", list[Grant]) or ()
        self.mesh = mesh = Mesh(keys, node.platform.random, leased, grants)
        mesh.counts.update(store.get("mesh_counts", dict[str, int]) or {})
        mesh.key_change = store.get("key_change", KeyChange)
        if roster := store.get("roster", SignedRoster):
            mesh.trust.adopt(roster)
        self._load_records()
        self._load_fragments()
        # By driver, not position, so that editing the config cannot refund spent airtime.
        names = [name for name, _ in links]
        self._lane_keys = [f"{name} {names[:i].count(name)}" for i, name in enumerate(names)]
        states = store.get_all("lane", LaneState)
        for key, (_, link) in zip(self._lane_keys, links, strict=True):
            state = _shifted(states.get(key) or LaneState(), node.unsure_s)
            mesh.add_lane(link.traits, state, node.now_s)

    def save(self, sync: bool = False) -> None:
        """Put what has changed in the store, and on the disk if a frame's safety depends on it."""
        store, mesh = self._node.store, self.mesh
        if filed := bool(mesh.ledger.unsaved):
            self._save_records()
        if mesh.parcels.unsaved:
            self._save_fragments()
        if mesh.versions.unsaved:
            mesh.versions.unsaved, sync = False, True
            store.put("versions", mesh.versions.leased)
        if mesh.keyring.unsaved:
            mesh.keyring.unsaved, sync = False, True
            store.put("grants", list(mesh.keyring.grants.values()))
        spooled = False
        for lane in mesh.lanes:
            sync, spooled = sync or lane.unsaved, spooled or lane.spool_unsaved
        if sync or spooled or filed:
            self.save_lanes()
        if sync:
            self._node.sync()

    def save_lanes(self) -> None:
        for key, lane in zip(self._lane_keys, self.mesh.lanes, strict=True):
            self._node.store.put("lane", _shifted(lane.state(), -self._node.unsure_s), key)

    def _save_records(self) -> None:
        store, ledger, now_s = self._node.store, self.mesh.ledger, self._node.now_s
        for slot in ledger.unsaved:
            if entry := ledger.entries.get(slot):
                received_s = entry.received_s - self._node.unsure_s
                store.put("record", (entry.record, entry.sent_s, received_s, now_s), str(slot))
            else:
                store.delete("record", str(slot))
        ledger.unsaved.clear()

    def _save_fragments(self) -> None:
        for (parcel, number), data in self.mesh.parcels.unsaved.items():
            if data is None:
                self._node.store.delete("fragment", f"{parcel} {number}")
            else:
                self._node.store.put("fragment", (parcel, number, data), f"{parcel} {number}")
        self.mesh.parcels.unsaved.clear()

    def _load_records(self) -> None:
        mesh = self.mesh
        stored = self._node.store.get_all("record", tuple[Record, float, float, float])
        for record, sent_s, received_s, saved_s in stored.values():
            if kind := kind_numbered(record.kind):
                if saved_s <= self._node.unknown_gap_at_s and kind.lifetime_s < math.inf:
                    sent_s = -math.inf
                received_s += self._node.unsure_s
                mesh.file(Entry(record, kind, sent_s, received_s), self._node.now_s)
        mesh.ledger.unsaved.clear()
        mesh.review_trust()

    def _load_fragments(self) -> None:
        parcels = self.mesh.parcels
        for entry in list(self.mesh.ledger.live.values()):
            if entry.kind in (UPDATE, PARCEL):
                with suppress(RejectedError):
                    parcels.track(entry)
        for fragment in sorted(self._node.store.get_all("fragment", Fragment).values()):
            with suppress(RejectedError):
                parcels.take(fragment)
            if parcels.unsaved.pop(fragment[:2], None) is None:
                parcels.unsaved[fragment[:2]] = None  # Its manifest has gone.


def _shifted(state: LaneState, by_s: float) -> LaneState:
    if by_s:
        state.spent = [(over_s + by_s, amount) for over_s, amount in state.spent]
    return state


def read_membership(keys: Keys, state_dir: Path) -> Trust:
    """Whom a node believes, from its keys and its database, whether it is running or not."""
    trust = Trust(keys)
    if not (state_dir / DATABASE_NAME).exists():
        return trust
    with reading_database(state_dir) as db:
        query = "SELECT name, value FROM state WHERE name IN ('roster', 'revoked')"
        stored = dict(db.execute(query))
    if "roster" in stored:
        trust.adopt(msgspec.msgpack.decode(stored["roster"], type=SignedRoster))
    if "revoked" in stored:
        trust.barred |= msgspec.msgpack.decode(stored["revoked"], type=frozenset[int])
    return trust
