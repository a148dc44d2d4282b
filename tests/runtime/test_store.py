import sqlite3

import pytest

from tocsin.runtime.errors import InputError
from tocsin.runtime.host import HostPlatform, reading_database
from tocsin.runtime.store import Store, count_rows


def rows(folder, table):
    return count_rows(sqlite3.connect(folder / "node.db"), table)


def test_only_synced_writes_survive(tmp_path):
    store = Store(HostPlatform(tmp_path), 10)
    store.put("kept", 1)
    store.sync()
    store.put("lost", 2)
    assert store.get("lost", int) == 2

    reopened = Store(HostPlatform(tmp_path), 10)
    assert (reopened.get("kept", int), reopened.get("lost", int)) == (1, None)


def test_samples_are_capped(tmp_path):
    store = Store(HostPlatform(tmp_path), 10)
    for n in range(25):
        store.add_sample(n, {"pm25": n}, False)
        store.sync()
    assert rows(tmp_path, "samples") == 10


def test_a_full_disk_sheds_samples_to_keep_alerts(tmp_path):
    store = Store(HostPlatform(tmp_path), 10**6)
    store._db.execute("PRAGMA max_page_count = 30")
    for n in range(100):
        for _ in range(50):
            store.add_sample(n, {"pm25": 1 / 3}, False)
        store.add_alert(n, {"reason": "x" * 200})
        store.sync()

    assert (store.fault, rows(tmp_path, "alerts")) == (None, 100)
    assert rows(tmp_path, "samples") < 5000


def test_a_damaged_database_is_kept_aside(tmp_path):
    (tmp_path / "node.db").write_bytes(b"not a database" * 100)
    store = Store(HostPlatform(tmp_path), 10)

    assert store.fault is None
    assert [path.read_bytes()[:5] for path in tmp_path.glob("damaged-*-node.db")] == [b"not a"]


def test_with_no_disk_the_store_works_from_memory_and_says_so(tmp_path):
    store = Store(HostPlatform(tmp_path / "gone"), 10)
    store.put("a", 1)
    store.sync()
    assert store.get("a", int) == 1
    assert "cannot open" in store.fault


def test_a_database_from_a_later_version_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "node.db").execute("PRAGMA user_version = 99")
    before = (tmp_path / "node.db").read_bytes()
    with pytest.raises(InputError, match="upgrade Tocsin"):
        Store(HostPlatform(tmp_path), 10)
    with pytest.raises(InputError, match="upgrade Tocsin"), reading_database(tmp_path):
        pass
    assert (tmp_path / "node.db").read_bytes() == before
