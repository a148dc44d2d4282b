"""The campaign of faults, `kill -9` on a real node, and a simulated year."""

from statistics import median

from bench.common import Figure, in_fresh_process, publish
from bench.endurance.kills import kill_repeatedly
from bench.endurance.year import Usage
from tocsin.sim.faults.campaign import campaign, summarise

RUNS = 1000
KILLS = 500


def campaign_figures() -> list[Figure]:
    runs = list(campaign(range(RUNS)))
    summary = summarise(runs)
    for broken in summary["broken"]:
        print("tocsin faults --seed {seed}  # {check}: {what}".format(**broken))
    counts = {
        f"{group}_{name}".replace("'", "").replace(" ", "_"): count
        for group in ("struck", "checked")
        for name, count in summary[group].items()
    }
    return [
        Figure("runs", summary["runs"], "simulation", at_least=1000),
        Figure("violations", summary["violations"], "simulation", at_most=0),
        Figure("forgotten_overruns", summary["forgotten_overruns"], "simulation"),
        Figure("recovery_median_s", median(run.recovered_s for run in runs), "simulation"),
        Figure("run_cpu_s", sum(run.cpu_s for run in runs) / RUNS, "measured"),
        *(Figure(key, count, "simulation") for key, count in counts.items()),
    ]


def kill_figures() -> list[Figure]:
    tally = kill_repeatedly(KILLS)
    return [
        Figure("kills", tally.kills, "measured", at_least=200),
        Figure("alerts_announced", tally.announced, "measured"),
        Figure("lost_alerts", tally.lost, "measured", at_most=0),
        Figure("damaged_databases", tally.damaged, "measured", at_most=0),
    ]


def year_figures() -> list[Figure]:
    months = [Usage(*month) for month in in_fresh_process("bench.endurance.year", 365)]
    half, end = months[5], months[-1]
    return [
        Figure("year_alarms", end.confirmed, "simulation"),
        Figure("heap_growth", end.heap_blocks / half.heap_blocks, "simulation", at_most=1.02),
        Figure("disk_growth", end.disk_bytes / half.disk_bytes, "simulation", at_most=1.02),
        Figure("history_mb_per_node", end.history_bytes / 3e6, "simulation"),
    ]


if __name__ == "__main__":
    publish([*campaign_figures(), *kill_figures(), *year_figures()])
