"""Input past each limit, read under a cap on memory and CPU time. Prints what each reader said."""

import gzip
import io
import json
import resource
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import rasterio
from fuzz import files, wires  # noqa: F401 (they fill the table)
from fuzz.table import TARGETS

MEMORY_BYTES = 1 << 30
CPU_S = 10  # For each.
DEEP = 200_000
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
EXPANDING = f'<!DOCTYPE a [<!ENTITY e0 "text">{ENTITIES}]><a>&e9;</a>'
HUGE = 2 * MEMORY_BYTES  # So many zeros.


def vast_raster():
    """Its tiles are left out, so it is small."""
    file = io.BytesIO()
    shape = (200_000, 200_000, 1, "EPSG:4326", files.GRID, "int16")
    tiles = {"tiled": True, "blockxsize": 8192, "blockysize": 8192, "sparse_ok": True}
    rasterio.open(file, "w", "GTiff", *shape, **tiles).close()
    return file.getvalue()


def cases():
    """A parser of the table, its input, and words of its refusal."""
    yield "node_config", ALIASES, "aliases written out"
    yield "node_config", "name: &a [*a]", "nested too deeply"
    yield "node_config", "sampling: {calm_s: 1e300}", "in size"
    yield "scenario", "[" * 5000, "nested too deeply"
    yield "scenario", "nodes: {count: 5001}", "5000"
    yield "log", "x" * 2_000_000, "has a line of over"
    yield "log", "time" + ",a" * 30_000, "cells in a row"
    yield "log", "time" + ",a" * 1001 + "\n1800000000" + ",1" * 1001, "over 1000 columns"
    yield "packed_log", gzip.compress((b"," * 9999 + b"\n") * 3000), "unpacks to"
    yield "json_log", "[" * DEEP, "not JSON"
    yield "station_table", "time" + ",a" * 5001 + "\n1800000000" + ",1" * 5001, "5,000 stations"
    yield "sites", "title\n" * 100 + "lat,lon\n1,2", "no header row"
    yield "sites", "lat,lon\n" + "1,2\n" * 30_001, "over 30,000 rows"
    yield "closures", "Main St\n" * 10_001, "over 10,000 rows"
    yield "decisions", "id,decision\n" + "a,no\n" * 100_001, "over 100,000 rows"
    yield "zones", "[" * DEEP, "nested too deeply"
    yield "zones", "[" * 10 + "]" * 10, "nested too deeply"
    yield "zones", EXPANDING, "Entities"
    yield "cap", EXPANDING, "DOCTYPE"
    yield "cap", "<a>" * DEEP + "</a>" * DEEP, "holds no CAP alert"
    yield "graphml", EXPANDING, "not readable"
    yield "osm", EXPANDING, "not readable"
    yield "gateway_request", '{"reports": ' + "[" * 10 * DEEP, "not a usable request"
    for raster in ("fire_raster", "terrain_raster"):
        yield raster, vast_raster(), "cells"
    for name in ("node_config", "zones", "cap", "solar_year", "osm", "graphml", "operator_key"):
        yield name, HUGE, "at most"
    for name in ("log", "sequences", "sites"):
        yield name, HUGE, "UTF-8"


def outcome(name, content):
    run, _, refusals = TARGETS[name]
    signal.setitimer(signal.ITIMER_PROF, CPU_S)
    try:
        with TemporaryDirectory() as folder:
            run(content.encode() if isinstance(content, str) else content, Path(folder))
    except refusals as error:
        return str(error)
    return "accepted"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    for name, content, words in cases():
        print(json.dumps([name, words, outcome(name, content)]), flush=True)
