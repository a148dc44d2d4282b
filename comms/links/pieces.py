"""Cuts a frame into LoRaWAN payloads, and joins them again. The frame's seal checks the result."""

PIECES_MAX = 32
HEAD_BYTES = 1
LAST = 0x20
DEVICES_MAX = 4096


def cut(frame: bytes, payload_max_bytes: int, serial: int) -> list[bytes]:
    """Each piece starts with a serial (2 bits), whether it is the last (1) and its number (5)."""
    step = payload_max_bytes - HEAD_BYTES
    parts = [frame[start : start + step] for start in range(0, len(frame), step)]
    return [
        (serial % 4 << 6 | LAST * (number == len(parts) - 1) | number).to_bytes() + part
        for number, part in enumerate(parts)
    ]


class Joiner:
    """Holds one unfinished frame for each device. Pieces may come twice, or out of order."""

    def __init__(self) -> None:
        self._unfinished: dict[str, tuple[int, dict[int, bytes]]] = {}

    def add(self, device: str, piece: bytes) -> bytes | None:
        if len(piece) <= HEAD_BYTES:
            return None
        serial, number = piece[0] >> 6, piece[0] % PIECES_MAX
        held_serial, pieces = self._unfinished.pop(device, (serial, {}))
        if held_serial != serial or pieces.get(number, piece) != piece:
            pieces = {}
        pieces[number] = piece
        last = max(pieces)
        if pieces[last][0] & LAST and len(pieces) == last + 1:
            return b"".join(pieces[n][HEAD_BYTES:] for n in range(last + 1))
        self._unfinished[device] = (serial, pieces)
        if len(self._unfinished) > DEVICES_MAX:
            del self._unfinished[next(iter(self._unfinished))]
        return None
