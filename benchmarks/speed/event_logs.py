"""A year of `listen`'s events, for operations.py to report on."""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from arasid.util.arrays import seeded

NAMES, ZONE = ["Ann", "Bo", "Cy", "Di"], ZoneInfo("Europe/Berlin")
TALK_S_A_DAY, EVENT_S = 4 * 3600, 5


def write_year(log: Path) -> None:
    """Four hours of talk a day, and a line of coverage for each minute."""
    began, rng = datetime(2025, 1, 1, tzinfo=ZONE).timestamp(), seeded(0)

    def stamp(seconds: float) -> str:
        return datetime.fromtimestamp(began + seconds, ZONE).isoformat(timespec="milliseconds")

    common = {"scores": dict(zip(NAMES, (6.1234, -4.4321, 0.1234, -9.8765), strict=True)), "threshold": 4.6123}
    rest = json.dumps(common | {"file": "default", "channel": 0, "model": "neural-3f9a", "noise_dbfs": -61.2})[1:]
    with log.open("w") as events, log.with_name(log.name + ".coverage").open("w") as coverage:
        for day in range(0, 365 * 86400, 86400):
            starts = range(day + 12 * 3600, day + 12 * 3600 + TALK_S_A_DAY, EVENT_S)
            for start, voice in zip(starts, rng.integers(len(NAMES) + 1, size=len(starts)).tolist(), strict=True):
                who = f'"speaker", "speaker": "{NAMES[voice - 1]}"' if voice else '"unknown", "speaker": null'
                times = f'"start": {start}, "end": {start + EVENT_S}, "time": "{stamp(start)}"'
                events.write(f'{{{times}, "decision": {who}, "voice": {voice + 1}, {rest}\n')
            for minute in range(day, day + 86400, 60):
                coverage.write(
                    f'{{"from": "{stamp(minute)}", "to": "{stamp(minute + 60)}", "channels": 1, "dead": []}}\n'
                )
