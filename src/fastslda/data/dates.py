"""Reading dates in the usual spellings."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

lazy from dateutil.parser import parse

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"\d{4}(?:[-/.年]\d\d?[-/.月]\d\d?日?|-(?:0[1-9]|1[0-2])$)"
# With points, 1.2.10 is a version.
_YEAR_LAST = r"(?P<first>\d\d?)(?P<mark>[-/]|\.(?=\d\d\.|\d\.\d{4}))(?P<second>\d\d?)(?P=mark)(?:\d{4}|\d\d)"
_IN_WORDS = rf"(?:[a-z]+,? )?(?:\d\d?[a-z]{{0,2}}[- ]?{_MONTH}[- ,]*\d\d|{_MONTH} .{{0,24}}\d{{4}})(?:\d\d)?"
_DATE = re.compile(rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS})(?:[T ,].{{1,40}})?", re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(.\d\d:[\d:.]+(Z|[-+][\d:]+)?)?")


class BadValue(ValueError):
    """An unreadable ``text``. ``cause`` continues "The column ...", and ``option`` would settle it."""

    def __init__(self, text: str, cause: str, option: str | None = None) -> None:
        super().__init__(text, cause)
        self.text, self.cause, self.option = text, cause, option


def looks_like_date(text: str) -> bool:
    """Whether a text has a year and a month, and perhaps a day and a time."""
    return _DATE.fullmatch(text) is not None


def starts_with_day(texts: Iterable[str]) -> bool | None:
    """Whether dates like 31/01/2024 have the day first, or None if none tells. With points they always do."""
    for match in filter(None, map(_DATE.fullmatch, texts)):
        if match["first"] and (max(int(match["first"]), int(match["second"])) > 12 or match["mark"] == "."):
            return int(match["second"]) <= 12
    return None


def parse_date(text: str, day_first: bool | None) -> datetime:
    """The moment that a text spells. One with a time zone is moved to UTC."""
    match = _DATE.fullmatch(text)
    is_year_last = bool(match and match["first"])
    if match and is_year_last:
        if day_first is None and int(match["first"]) != int(match["second"]):
            cause = f"holds {text!r}, which could start with the day or with the month. Say which."
            raise BadValue(text, cause, "day-first")
        if int(match["second" if day_first else "first"]) > 12:
            start = "day" if day_first else "month"
            raise BadValue(text, f"holds {text!r}, but its dates start with the {start}. Correct it.")
    try:
        if _ISO.fullmatch(text):
            moment = datetime.fromisoformat(text)  # It is many times as fast as dateutil.
        else:
            plain = re.sub("[年月]", "-", text).replace("日", "") if match else ""
            moment = parse(plain, default=datetime(1970, 1, 1), dayfirst=is_year_last and bool(day_first))
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except ValueError, OverflowError:
        raise BadValue(text, f"holds dates, but {text!r:.50} is not one. Write it like 2024-01-31.") from None
