"""Wall time, as users read it."""

from datetime import UTC, datetime


def iso_time(wall_s: float) -> str:
    """ISO 8601 in UTC, to the second."""
    return datetime.fromtimestamp(wall_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
