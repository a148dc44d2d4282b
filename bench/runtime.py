"""Messages, memory, start-up and simulation speed, beside mango-agents."""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from bench.common import ROOT, Figure, compile_tocsin, in_fresh_process, publish
from bench.probes.usage import rss_mib
from tocsin.agents.status import read_status

sys.path.append(str(ROOT / "tests"))
from broker import Broker

REPEATS = 3
NODE_YAML = """
sensors: [{{use: simulated, fire_after_s: 0.3}}]
gauge: simulated
links: [{{use: mqtt, host: 127.0.0.1, port: {port}}}]
sampling: {{fastest_s: 0.05, calm_s: 0.05}}
detection: {{hold_s: 1}}
storage: {{flush_s: 1}}
"""


def full_node(folder: Path) -> tuple[float, float]:
    """CPU from process start to a stored verdict, and memory once the encoder has run a while."""
    with Broker(folder) as broker:
        (folder / "node.yaml").write_text(NODE_YAML.format(port=broker.port))
        command = [sys.executable, "-m", "tocsin", "node", str(folder / "node.yaml")]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as node:
            assert node.stderr
            next(line for line in node.stderr if "wildfire suspected" in line)
            cpu_s = sum(psutil.Process(node.pid).cpu_times()[:2])
            time.sleep(8)
            memory_mib = rss_mib(node.pid)
            status = read_status(folder / "state/node")
            assert status["frames"]["sent"] and not status["faults"], status
            node.send_signal(signal.SIGTERM)
    return cpu_s, memory_mib


def main() -> None:
    compile_tocsin()
    ours, theirs, nodes = [], [], []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            ours.append(in_fresh_process("bench.probes.tocsin_agents", folder))
            theirs.append(in_fresh_process("bench.probes.mango_agents"))
            nodes.append(full_node(Path(folder)))
    rate, mango_rate = (median(run["rate"] for run in runs) for runs in (ours, theirs))
    day_100_s, day_1000_s = (in_fresh_process("bench.probes.calm_day", n, 24) for n in (100, 1000))
    publish(
        [
            Figure("messages_per_cpu_s", rate, "measured"),
            Figure("mango_messages_per_cpu_s", mango_rate, "measured"),
            Figure("messages_vs_mango", rate / mango_rate, "measured", at_least=20),
            Figure("runtime_rss_mib", median(r["rss_mib"] for r in ours), "measured", at_most=25),
            Figure("mango_rss_mib", median(r["rss_mib"] for r in theirs), "measured"),
            Figure("node_rss_mib", median(mib for _, mib in nodes), "measured", at_most=80),
            Figure("start_cpu_s", median(cpu_s for cpu_s, _ in nodes), "measured", at_most=0.5),
            Figure("day_100_nodes_cpu_s", day_100_s, "measured", at_most=60),
            Figure("day_1000_nodes_cpu_s", day_1000_s, "measured"),
            Figure("cost_per_node_1000_vs_100", day_1000_s / day_100_s / 10, "measured"),
        ]
    )


if __name__ == "__main__":
    main()
