"""The files that go onto the sentinel's board."""

import json
import struct
from pathlib import Path
from typing import Any, NamedTuple

from tocsin.agents.sentinel.firmware.student import LAYER_HEAD, MAGIC
from tocsin.models.folder import Model
from tocsin.runtime.errors import InputError

FIRMWARE = Path(__file__).parent / "firmware"
SETTINGS_NAME = "sentinel.json"
RISES = {"pm25": 15.0, "co": 1.5, "temperature": 12.0}  # Above the last few samples.
LIMITS = {"temperature": 60.0}


class BoardKind(NamedTuple):
    wiring: dict[str, Any]
    asleep_w: float  # docs/sentinel.md gives the sources.
    running_w: float


def _wiring(*values: object) -> dict[str, Any]:
    keys = ("power_pin", "computer_uart", "pms_uart", "pms_set_pin", "i2c_pins")
    return dict(zip(keys, values, strict=True))


BOARDS = {
    "rp2040": BoardKind(_wiring(15, [0, 0, 1], [1, 4, 5], 6, [9, 8]), 0.0075, 0.1),
    "esp32": BoardKind(_wiring(27, [2, 17, 16], [1, 26, 25], 33, [22, 21]), 0.00264, 0.165),
    "stm32f4": BoardKind(_wiring("X5", [4], [6], "Y3", ["X9", "X10"]), 0.00165, 0.2),
}


def pack_student(model: Model) -> bytes:
    return MAGIC + b"".join(
        struct.pack(LAYER_HEAD, layer.inputs, len(layer.biases), layer.scale)
        + layer.biases.tobytes()
        + layer.weights.tobytes()
        for layer in model.int8_layers()
    )


def export(
    model: Model, out: Path | str, board: str = "rp2040", pms5003: bool = True
) -> list[Path]:
    """Write what to copy to the board. Settings edited in an earlier export are kept."""
    out = Path(out)
    if out.exists() and any(out.iterdir()) and not (out / SETTINGS_NAME).exists():
        raise InputError(f"{out}: holds other files; name a new folder")
    settings = {"version": 1, "board": board, "pms5003": pms5003, **BOARDS[board].wiring}
    settings |= {"rises": RISES, "limits": LIMITS}
    if (out / SETTINGS_NAME).exists():
        try:
            kept = json.loads((out / SETTINGS_NAME).read_bytes())
            if kept["board"] != board:
                raise InputError(f"{out}: is for the {kept['board']}; name a new folder")
            settings |= kept | {"pms5003": pms5003}
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{out / SETTINGS_NAME}: mend or delete it ({error!r})") from None
    files = {f"sentinel/{path.name}": path.read_bytes() for path in sorted(FIRMWARE.glob("*.py"))}
    files["main.py"] = b"from sentinel.board import run\n\nrun()\n"
    files["student.bin"] = pack_student(model)
    files[SETTINGS_NAME] = json.dumps(settings, indent=2).encode() + b"\n"
    (out / "sentinel").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
    return [out / name for name in files]
