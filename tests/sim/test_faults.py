"""The campaign passes on Tocsin, and fails on a Tocsin with a fault planted in it."""

import pytest
from commands import tocsin_json

from bench.endurance.kills import kill_repeatedly
from tocsin.agents import consensus as consensus_agent
from tocsin.comms import consensus
from tocsin.comms.budget import Allowance
from tocsin.comms.counter import Counter
from tocsin.comms.repair import Repair
from tocsin.comms.trust import Trust
from tocsin.runtime.host import RESERVE_NAME, HostPlatform
from tocsin.runtime.store import Store
from tocsin.sim.faults.audit import Check
from tocsin.sim.faults.campaign import run

FOUND = {
    7: "a flood of notices grew the recorder's table",
    16: "deletions piled up in the store",
    47: "a blocked outbox kept records that had left the ledger",
    69: "a full disk and a reboot refunded airtime",
    82: "a flood starved the repair of reports",
    86: "a clock that jumped in a power cut refunded airtime",
    92: "a clock that jumped in a power cut ended a report for good",
    160: "a flood of reports grew the beacon's table",
    190: "asking for a flood's records left no airtime for renewals",
    440: "stuck sensors crashed imputation",
    644: "a report relayed as old, then corrected, was never repaired",
    926: "asking for a planned burn left no airtime to send it",
    1203: "a boot loop's stale reports pushed out a live one",
    1698: "an acknowledgement of unknown age held on one node alone",
    1786: "a revocation left expiries behind",
    2901: "a burn relayed as old voided an acknowledgement on some nodes",
}
PLANTED = [
    (Check.LOST_ALERT, Store, "add_alert", lambda *_: None),
    (Check.DISAGREEMENT, Repair, "compare", lambda *_: None),
    (Check.LONE_CONFIRMATION, consensus, "corroborated", lambda *_: True),
    (Check.LONE_CLEARING, Trust, "check_record", lambda *_: None),
    (Check.DUTY_CYCLE, Allowance, "free_at_s", lambda self, amount, tier, now_s: now_s),
    (Check.MUTED, Counter, "outbid", lambda *_: False),
    (Check.TABLE, Store, "_keep_newest", lambda *_: None),
    (Check.CRASH, consensus_agent, "describe_verdict", None),
]


@pytest.mark.parametrize("seed", [0, 1, 2, *FOUND])
def test_no_promise_is_broken(seed):
    assert run(seed).violations == []


@pytest.mark.parametrize(("check", "owner", "name", "fault"), PLANTED, ids=[p[0] for p in PLANTED])
def test_each_check_catches_a_planted_fault(monkeypatch, check, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    assert any(broken.check is check for seed in range(60) for broken in run(seed).violations)


def test_the_command_replays_a_seed_exactly():
    replay = tocsin_json("faults", "--seed", 7)
    assert replay["trace_sha256"] == run(7).trace_sha256
    assert "the thief floods" in [event["what"] for event in replay["timeline"]]


def test_kill_9_loses_no_alert():
    tally = kill_repeatedly(6)
    assert (tally.lost, tally.damaged) == (0, 0)
    assert tally.announced >= 6


def test_a_full_disk_gets_the_reserve(tmp_path):
    store = Store(HostPlatform(tmp_path), 10)
    assert (tmp_path / RESERVE_NAME).exists()
    store._db.execute("PRAGMA max_page_count = 1")
    store.put("large", bytes(100_000))
    store.sync()
    assert not (tmp_path / RESERVE_NAME).exists()
