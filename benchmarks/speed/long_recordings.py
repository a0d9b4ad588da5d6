"""Processor time and peak memory for hours of talk, or of one reader, from a file or piped to `listen`."""

import json
import tempfile
from collections import defaultdict

from benchmarks.common.long_talk import write_long_talk
from benchmarks.common.scenes import ARASID, home_of, parser
from benchmarks.common.timing import cost_and_peak


def main():
    options = parser(__doc__)
    options.add_argument("--preset")
    options.add_argument("--model")
    options.add_argument("--live", action="store_true", help="as `listen` hears it")
    options.add_argument("--hours", type=float, default=1)
    options.add_argument("--talkers", type=int, default=5)
    options.add_argument("--talking", type=float, default=1, metavar="SHARE", help="of the time")
    arguments = options.parse_args()
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        members = write_long_talk(file.name, arguments.corpus, arguments.hours, arguments.talkers, arguments.talking)
        command = ["listen", "-", "--no-log"] if arguments.live else ["identify", file.name]
        with home_of(arguments, members) as home:
            spent, kilobytes = cost_and_peak(ARASID, *command, "--json", "--home", home.path, stdin=file)
    seconds = defaultdict(float)
    for answer in map(json.loads, spent.printed.splitlines()):
        seconds[answer["voice"]] += (answer["end"] - answer["start"]) * (answer["voice"] is not None)
    share = sum(sorted(seconds.values())[-arguments.talkers :]) / sum(seconds.values())
    print(f"{arguments.hours:g} h: {spent.processor:.0f} processor-seconds, {kilobytes / 1024:.0f} MB", end="; ")
    print(f"{len(seconds.keys() - {None})} voices; the talkers' main ones have {100 * share:.1f}% of the speech")


if __name__ == "__main__":
    main()
