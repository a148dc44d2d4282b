"""What crosses the UART: one JSON object a line, then `*` and its CRC-32 in hexadecimal."""

import json
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
BAUD = 115_200
LINE_MAX_BYTES = 2048


def encode(message: "dict[str, Any]") -> bytes:
    text = json.dumps(message).encode()
    # The first newline ends whatever noise a booting Pi has left on the wire.
    return b"\n" + text + f"*{crc32(text):08x}\n".encode()


def decode(line: bytes) -> "dict[str, Any] | None":
    """None for noise."""
    line = line.strip()
    text = line[:-9]
    if line[-9:] != f"*{crc32(text):08x}".encode() or text[:1] != b"{":
        return None
    message: dict[str, Any] = json.loads(text)
    return message
