"""Serial ports, for modems, sensors and gauges."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from serial_asyncio_fast import open_serial_connection


@asynccontextmanager
async def open_serial(
    device: Path, baud: int
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    """Open `device` as 8N1 for this process alone. A missing or unplugged one raises `OSError`."""
    reader, writer = await open_serial_connection(url=str(device), baudrate=baud, exclusive=True)
    try:
        yield reader, writer
    finally:
        writer.close()
