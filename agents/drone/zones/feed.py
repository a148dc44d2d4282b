"""The live restrictions: a folder that is watched, or a URL that is polled."""

import math
import time
from pathlib import Path
from typing import NamedTuple

from tocsin.agents.drone.zones.files import FILE_MAX_BYTES, joined, parse_zones, read_zones
from tocsin.agents.drone.zones.zone import Zone, ZoneSet
from tocsin.runtime.errors import InputError

UNFINISHED = (".tmp", ".part", ".crdownload", ".swp", "~")


class FeedState(NamedTuple):
    zones: tuple[Zone, ...] = ()
    problems: tuple[str, ...] = ()  # Zones that were not understood.
    errors: tuple[str, ...] = ()  # Why this poll failed, in whole or in part.
    fresh_s: float | None = None  # A URL's last good answer, or when the newest file was written.
    changed: bool = False  # Whether the zones differ from those of the poll before.

    def age_s(self, now_s: float) -> float:
        """Infinite until something has been read."""
        return math.inf if self.fresh_s is None else max(now_s - self.fresh_s, 0.0)


class _Document(NamedTuple):
    version: object
    content: ZoneSet
    fresh_s: float


class ZoneFeed:
    """Whatever cannot be read keeps its last good zones. Deleting a file withdraws them."""

    def __init__(self, source: Path | str, timeout_s: float = 20.0) -> None:
        """`source` is a folder, a file, or an http or https URL."""
        self.source = str(source)
        self.state = FeedState()
        self._timeout_s = timeout_s
        self._documents: dict[str, _Document] = {}

    def poll(self, now_s: float | None = None) -> FeedState:
        """Blocks while it reads, and never raises. `now_s` is Unix time."""
        if self.source.lower().startswith(("http://", "https://")):
            errors = self._fetch(time.time() if now_s is None else now_s)
        else:
            errors = self._scan(Path(self.source))
        zones, problems = joined([each.content for each in self._documents.values()])
        fresh_s = max((each.fresh_s for each in self._documents.values()), default=None)
        self.state = FeedState(zones, problems, tuple(errors), fresh_s, zones != self.state.zones)
        return self.state

    def _scan(self, source: Path) -> list[str]:
        try:
            paths = [source] if source.is_file() else sorted(filter(_is_ready, source.iterdir()))
        except OSError as error:
            return [f"{source}: {error.strerror}"]
        errors, before = [], self._documents
        self._documents = {str(path): before[str(path)] for path in paths if str(path) in before}
        for path in paths:
            try:
                status = path.stat()
                version = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
                if str(path) not in before or before[str(path)].version != version:
                    document = _Document(version, read_zones(path), status.st_mtime)
                    self._documents[str(path)] = document
            except (InputError, OSError) as error:
                errors.append(str(error))
        if errors:  # The file that replaces a deleted one may be the one that is half written.
            self._documents = before | self._documents
        return errors

    def _fetch(self, now_s: float) -> list[str]:
        from http.client import HTTPException
        from urllib.request import Request, urlopen

        name = self.source.partition("?")[0]  # A query may hold a key.
        deadline_s, content = time.monotonic() + 6 * self._timeout_s, bytearray()
        try:
            request = Request(self.source, headers={"User-Agent": "tocsin"})
            with urlopen(request, timeout=self._timeout_s) as response:
                while len(content) <= FILE_MAX_BYTES and (chunk := response.read1(1 << 20)):
                    content += chunk
                    if time.monotonic() > deadline_s:
                        raise TimeoutError("the answer is too slow")
            known, version = self._documents.get(name), hash(bytes(content))
            same = known and known.version == version
            zones = known.content if known and same else parse_zones(bytes(content), name)
        except InputError as error:
            return [str(error)]
        except (OSError, HTTPException, ValueError) as error:
            return [f"{name}: {error}"]
        self._documents[name] = _Document(version, zones, now_s)
        return []


def _is_ready(path: Path) -> bool:
    return path.is_file() and not path.name.startswith(".") and not path.name.endswith(UNFINISHED)
