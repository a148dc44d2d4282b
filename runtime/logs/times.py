"""Time stamps in the spellings that loggers and spreadsheets use."""

import re
from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from tocsin.runtime.logs.log import DateOrder

STAMP_MAX_CHARACTERS = 80
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_HOURS_EAST: dict[str, float] = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2}
_HOURS_EAST |= {"HST": -10, "AKST": -9, "AKDT": -8}
_HOURS_EAST |= {"EST": -5, "CST": -6, "MST": -7, "PST": -8}
_HOURS_EAST |= {"EDT": -4, "CDT": -5, "MDT": -6, "PDT": -7}
_HOURS_EAST |= {"BST": 1, "EEST": 3, "SAST": 2, "JST": 9, "KST": 9, "NZST": 12, "NZDT": 13}
_HOURS_EAST |= {"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])([01]?\d):?([0-5]\d)?")
_ZONE_IN_TEXT = re.compile(rf"\b(?:(?:UTC|GMT) ?[-+][\d:]+|(?:{'|'.join(_HOURS_EAST)})\b)(?<!Z)")
_EPOCH = re.compile(r"(\d{9,10})(\d{3}|\d{6}|\d{9})?(?:[.,](\d*))?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)[ _T]?(\d\d)(\d\d)(\d\d|)(Z?)")
_STAMP = re.compile(
    r"(?P<date>.{6,40}?)"
    r"(?:(?:T|,? +(?:AT )?|_)(\d\d?)[:.](\d\d?)(?:[:.](\d\d?(?:[.,]\d+)?))? *(?:([AP])\.?M\.?)?)?"
    r" *((?<=[\d M])(?:Z|UTC|GMT|[A-Z]{1,3}[SDE]T)|(?:UTC|GMT)?(?<![-/.]\d\d)[-+]\d\d:?\d\d|"
    r"(?<=:\d\d)[-+]\d\d|(?:UTC|GMT)[-+]\d\d?)?"
)
_EXCEL_DAYS_TO_1970 = 25_569
_EXCEL_DAYS = (25_569, 73_050)  # From 1970 to 2099.


def parse_time(text: str, order: DateOrder | None = None, zone: tzinfo = UTC) -> float | None:
    """Unix seconds; None if `text` is no time, or without `order` could be either of two."""
    if text[4:5] == "-":
        try:
            moment = datetime.fromisoformat(text)
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        except ValueError:
            pass
    if len(text) > STAMP_MAX_CHARACTERS:
        return None
    if match := _COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{:0>2}{}".format(*match.groups())
    elif match := _EPOCH.fullmatch(text):
        return float("{}.{}{}".format(*match.groups("")))
    if not (match := _STAMP.fullmatch(text.upper())):
        return None
    date, hour, minute, second, half, named = match.groups("")
    day, stated = _day(date, order), parse_zone(named) if named else zone
    hours, minutes, seconds = int(hour or 0), int(minute or 0), float(second.replace(",", ".") or 0)
    if not day or day.year == MAXYEAR or not stated or hours > 24 or minutes > 59 or seconds > 60:
        return None
    if half:
        hours = hours % 12 + 12 * (half == "P")
    moment = day + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return moment.replace(tzinfo=stated).timestamp()


def is_spreadsheet_day(number: float) -> bool:
    return _EXCEL_DAYS[0] < number < _EXCEL_DAYS[1]


def spreadsheet_time(days: float, zone: tzinfo) -> float:
    moment = datetime(1970, 1, 1) + timedelta(seconds=round((days - _EXCEL_DAYS_TO_1970) * 86_400))
    return moment.replace(tzinfo=zone).timestamp()


@lru_cache(maxsize=64)
def parse_zone(name: str) -> tzinfo | None:
    if name.upper() in _HOURS_EAST:
        return timezone(timedelta(hours=_HOURS_EAST[name.upper()]))
    if match := _OFFSET.fullmatch(name.upper()):
        sign, hours, minutes = match.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def zone_named_in(text: str) -> tzinfo | None:
    match = _ZONE_IN_TEXT.search(text.replace("_", " "))
    return parse_zone(match[0]) if match else None


@lru_cache(maxsize=4096)
def _day(text: str, order: DateOrder | None) -> datetime | None:
    text = re.sub(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|(?<=\d)(ST|ND|RD|TH)", "", text)
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    if len(parts) != 3:
        return None
    orders: list[str] = [order] if order else ["mdy", "dmy"]
    if len(parts[0]) == 4 and parts[0].isdigit():
        orders = ["ymd"]
    elif parts[0].isalpha():
        orders = ["mdy"]
    elif parts[1].isalpha():
        orders = ["dmy"]
    days = set()
    for each in orders:
        year, month, day = (parts[each.index(letter)] for letter in "ymd")
        with suppress(ValueError, OverflowError):
            number = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
            century = {4: 0, 2: 1900 if int(year) >= 70 else 2000}.get(len(year))
            if century is not None:
                days.add(datetime(century + int(year), number, int(day)))
    return days.pop() if len(days) == 1 else None
