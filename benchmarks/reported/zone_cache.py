"""A time zone keeps its cache in two lists, which get out of step."""

from datetime import datetime, timedelta
from io import StringIO

from dateutil import tz
from together import together

RULES = """BEGIN:VTIMEZONE
TZID:Here
BEGIN:STANDARD
DTSTART:20200101T000000
TZOFFSETFROM:+0200
TZOFFSETTO:+0100
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:20200401T000000
TZOFFSETFROM:+0100
TZOFFSETTO:+0200
END:DAYLIGHT
END:VTIMEZONE"""
zone = tz.tzical(StringIO(RULES)).get()
HOURS = {2: 1, 7: 2}
zone.utcoffset(datetime(2021, 1, 1))  # so that the rules have been worked out


def look_up(month):
    assert zone.utcoffset(datetime(2020, month, 1)) == timedelta(hours=HOURS[month])


together(look_up, *HOURS)
for month in HOURS:
    look_up(month)
