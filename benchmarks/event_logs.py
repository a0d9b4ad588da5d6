"""Processor time and memory of `arasid report` on a year of events, beside a loop that only parses them."""

import json
import os
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from arasid.arrays import seeded

NAMES, ZONE = ["Ann", "Bo", "Cy", "Di"], ZoneInfo("Europe/Berlin")
TALK_S_A_DAY, EVENT_S = 4 * 3600, 5
PARSE_ONLY = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def write_year(log: Path) -> int:
    """Four hours of talk a day, and a line of coverage for each minute."""
    began, rng, count = datetime(2025, 1, 1, tzinfo=ZONE).timestamp(), seeded(0), 0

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
            count += len(starts)
            for minute in range(day, day + 86400, 60):
                coverage.write(
                    f'{{"from": "{stamp(minute)}", "to": "{stamp(minute + 60)}", "channels": 1, "dead": []}}\n'
                )
    return count


def cost(*command: object) -> str:
    _, status, usage = os.wait4(subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        count = write_year(log := Path(scratch, "events.jsonl"))
        print(f"{count} events, {log.stat().st_size / 1e6:.0f} MB")
        print("json.loads alone:", cost(sys.executable, "-c", PARSE_ONLY, log))
        for by in ("day", "hour"):
            print(f"report --by {by}:", cost("arasid", "report", log, "--by", by, "--csv", "--home", scratch))


if __name__ == "__main__":
    main()
