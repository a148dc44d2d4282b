"""`tocsin size`."""

from pathlib import Path

import click

from tocsin.cli.shell import (
    FILE,
    OUT_FILE,
    Number,
    example,
    json_option,
    print_json,
    progress_bar,
    say,
)


@click.command(epilog=example("tocsin size tmy3.csv --every-min 5 --plot size.png"))
@click.argument("solar_file", metavar="SOLAR.csv", type=FILE)
@click.option("--profile", type=FILE, help="The hardware, as YAML. By default the reference kit.")
@click.option(
    "--every-min",
    type=Number(0, 120, min_open=True),
    default=10.0,
    show_default=True,
    help="The longest time between readings that counts as covered.",
)
@click.option(
    "--coverage",
    type=Number(0, 1),
    default=0.99,
    show_default=True,
    help="The share of the year that must be covered.",
)
@click.option(
    "--plot",
    type=OUT_FILE,
    default="size.png",
    show_default=True,
    help="Where to draw the designs and the year.",
)
@json_option
def size(
    solar_file: Path,
    profile: Path | None,
    every_min: float,
    coverage: float,
    plot: Path,
    as_json: bool,
) -> None:
    """Find the smallest panel and battery for a site.

    SOLAR.csv is a year from TMY3, NSRDB or PVGIS, or has the columns time, ghi_w_m2 and temp_c.
    """
    from tocsin.runtime.config import load_config
    from tocsin.runtime.plots import check_format
    from tocsin.sim import sizing
    from tocsin.sim.sizing_plot import plot_designs
    from tocsin.sim.solar import read_solar_year

    check_format(plot)
    hardware = load_config(profile, sizing.Profile) if profile else sizing.Profile()
    year = read_solar_year(solar_file)
    with progress_bar("Running years") as progress:
        designs = sizing.size(year, hardware, coverage, every_min * 60, progress)
    plot_designs(designs, year, hardware.power.reserve_wh, plot)
    rows = [
        {
            "panel_w": design.panel_w,
            "battery_wh": design.battery_wh,
            "coverage": round(design.coverage, 4),
            "mean_delay_s": round(design.outcome.mean_delay_s()),
            "cold_cutoffs": design.outcome.cold_cutoffs,
        }
        for design in designs
    ]
    days = len(year.month) // 24
    if as_json:
        print_json({**rows[0], "designs": rows, "days": days, "plot": str(plot)})
        return
    say(f"A {rows[0]['panel_w']} W panel and a {rows[0]['battery_wh']} Wh battery", bold=True)
    say(f"read at least every {every_min:g} min in {coverage:.1%} of {days} days. Cheapest first:")
    for row in rows:
        say(
            "  {panel_w:>4} W {battery_wh:>5} Wh   covered {coverage:.1%}, "
            "mean wait for a reading {mean_delay_s} s".format(**row)
        )
    if rows[0]["cold_cutoffs"]:
        say("The battery's protection cuts off below -20 °C here: insulate or bury it.")
    say(f"Plot: {plot}")
    battery = f"power: {{battery: {{capacity_wh: {rows[0]['battery_wh']}}}}}"
    say(f"In node.yaml, and under a scenario's `node`: {battery}")
    say(f"In a scenario: hardware: {{panel_w: {rows[0]['panel_w']}, waker: {hardware.waker}}}")
