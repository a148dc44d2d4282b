"""Time stamps in the spellings that loggers and spreadsheets use."""

import re
from datetime import UTC, datetime

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T ]+(\d\d?)(:.*)")


def parse_time(text: str) -> float | None:
    """Unix seconds, taking a time with no zone as UTC. None if `text` is no time."""
    if re.fullmatch(r"\d{9,10}(\.\d*)?", text):
        return float(text)
    text = text.upper().removesuffix("UTC").strip()
    if match := _YEAR_FIRST.fullmatch(text):
        text = "{}-{:0>2}-{:0>2}T{:0>2}{}".format(*match.groups())
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
