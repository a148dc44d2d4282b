"""Options that `scenario`, `place` and `sweep` share."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from tocsin.sim.scenario import Wind

COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"


def parse_wind(text: str) -> Wind:
    import msgspec

    from tocsin.sim.scenario import Wind

    points = {point: str(22.5 * number) for number, point in enumerate(COMPASS.split())}
    try:
        numbers = [float(points.get(part.strip().upper(), part)) for part in text.split(",")]
        if len(numbers) > 3 or max(numbers) > 1e6:
            raise ValueError
        return msgspec.convert(dict(zip(Wind.__struct_fields__, numbers, strict=False)), Wind)
    except ValueError:
        usage = "write where it blows from and its m/s, like 45,12 or NE,12; then perhaps a share"
        raise click.BadParameter(usage) from None


wind_option = click.option(
    "--wind",
    "winds",
    type=parse_wind,
    multiple=True,
    metavar="FROM,M_S[,SHARE]",
    help="A wind of fire days, like NE,12. Give several, with how often each blows.",
)
force_option = click.option("--force", is_flag=True, help="Overwrite what OUT holds.")
