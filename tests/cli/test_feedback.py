import os
import sqlite3
from contextlib import closing

import msgspec
from commands import running_node, tocsin, tocsin_json, wait_for

from tocsin.runtime.host import DATABASE_NAME

NODE = """
keys: keys
sensors: [simulated]
agents: [learning, patterns]
storage: {flush_s: 0.2}
"""


def labels(folder):
    with closing(sqlite3.connect(next(folder.rglob(DATABASE_NAME)))) as database:
        row = database.execute("SELECT value FROM state WHERE name = 'learning'").fetchone()
    return list(msgspec.msgpack.decode(row[0])["labels"].values()) if row else []


def test_an_operators_measurement_becomes_a_label_at_the_node_that_it_names(examples, tmp_path):
    town, env = tmp_path / "town", os.environ | {"TOCSIN_PASSPHRASE": "correct horse"}
    tocsin_json("init", examples / "sites.csv", "--out", town)
    config = town / "ridge/node.yaml"
    config.write_text(NODE)
    via = ("--key", tmp_path / "duty.key", "--via", config)
    with running_node(config):
        tocsin_json("mesh", "operator", town, "duty", *via, env=env)
        assert "'ridge'" in tocsin("feedback", "rigde", "--pm25", 1, *via, env=env).stderr
        tocsin_json("feedback", "Ridge", "--pm25", 180, *via, env=env)
        assert wait_for(lambda: labels(config.parent), 20) == [180]
