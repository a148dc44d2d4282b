"""The map, the charts and the style that every Tocsin page shares."""

import html
import json
from pathlib import Path
from string import Template

_HERE = Path(__file__).parent


def render_page(title: str, body: str, script: str, data: object, live: bool = False) -> str:
    """One HTML file that needs no network. `script` finds `data` as the constant DATA.

    A `live` one may talk to the server that it came from.
    """
    shared = "".join((_HERE / name).read_text("utf-8") for name in ("dom.js", "map.js", "chart.js"))
    return Template((_HERE / "page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        style=(_HERE / "style.css").read_text("utf-8"),
        body=body,
        connect="'self'" if live else "'none'",
        # No "<" survives, so no name in the data can close the script element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=shared + script,
    )
