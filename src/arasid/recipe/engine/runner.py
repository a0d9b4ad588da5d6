"""Kaldi's `run.pl [options] [JOB=1:N] <log> <command>`, on this machine, with the same logs."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from arasid.errors import ArasidError, describe, require

USAGE = "usage: [--max-jobs-run N] [--mem 4G] [--num-threads N] [JOB=1:N] <log> <command ...>"
MOST_JOBS = 10_000
TAIL_LINES = 15
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Request:
    options: dict[str, str]
    variable: str
    numbers: range
    log: str
    words: tuple[str, ...]
    flags: tuple[str, ...] = ()
    """Options with one dash, such as `-p gpu`. They are the scheduler's, and mean nothing on this machine."""

    @property
    def command(self) -> str:
        return " ".join(map(_glue, self.words))

    def for_job(self, text: str, number: object) -> str:
        return text.replace(self.variable, str(number)) if self.variable else text

    def log_of(self, number: int) -> Path:
        return Path(self.for_job(self.log, number))

    def pending(self) -> list[int]:
        """Every job or, with `--pick failed|incomplete`, those whose logs do not record success."""
        if self.options.get("pick", "all") == "all":
            return list(self.numbers)
        return [number for number in self.numbers if not succeeded(self.log_of(number))]


def _glue(word: str) -> str:
    """Kaldi's quoting: a word without white space stays bare, so that `\\|` and `\\>` become operators."""
    if word and not re.search(r"\s", word):
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


def bare_word(text: str) -> str:
    """A quoting with no white space in it, which Kaldi's gluing therefore leaves alone."""
    escaped = re.sub(rb"[^\w./-]", lambda match: b"\\x%02x" % match[0][0], os.fsencode(text)).decode()
    return text if escaped == text else f"$'{escaped}'"


def _take_option(words: deque[str], options: dict[str, str], flags: list[str]) -> None:
    """Kaldi's recipes carry Grid Engine's `-V`, `-tc`, `-pe` and `-sync`, which are given their meaning there."""
    word = words.popleft()
    if word == "-V":  # sbatch would print its version, and submit nothing
        flags.append("--export=ALL")
        return
    name, equals, value = word.partition("=")
    if word == "-pe" and len(words) > 1:
        words.popleft()  # the parallel environment's name
    name = {"-tc": "--max-jobs-run", "-pe": "--num-threads"}.get(name, name)
    if name == "-sync":  # a runner always waits
        words.popleft()
    elif not name.startswith("--"):
        flags += [word] if len(word) > 2 else [word, words.popleft()]  # `-N1` holds its value
    else:
        name, value = name[2:].replace("-", "_"), value if equals else words.popleft()
        if name == "max_jobs_run":
            require(re.fullmatch(r"[1-9]\d{0,8}", value), f"--max-jobs-run takes a number above 0, not {value}")
            value = str(min(int(value), int(options.get(name, value))))
        options[name] = value


def parse_request(arguments: Sequence[str]) -> Request:
    """Options and the range of jobs come in any order, before the log."""
    words, options, flags, variable, numbers = deque(arguments), dict[str, str](), list[str](), "", range(1, 2)
    while len(words) > 1:
        if span := re.fullmatch(r"(\w+)=(\d{1,9})(?::(\d{1,9}))?", words[0]):
            variable, numbers = span[1], range(int(span[2]), int(span[3] or span[2]) + 1)
            require(1 <= numbers.start < numbers.stop <= MOST_JOBS + 1, f"{words[0]}: jobs run from 1 to {MOST_JOBS}")
            words.popleft()
        elif words[0].startswith("-"):
            _take_option(words, options, flags)
        else:
            break
    require(len(words) >= 2, USAGE)
    log = words.popleft()
    require(len(numbers) == 1 or variable in log, f"with several jobs, the log's name must hold {variable}")
    return Request(options, variable, numbers, log, tuple(words), tuple(flags))


def run_logged(log: Path, command: str, job: Callable[[TextIO], int]) -> int:
    """Runs `job` between the head and the foot that Kaldi users grep for."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(f"# {command}\n# Started at {time.ctime()}\n#\n", encoding="utf-8")
    started = time.time()
    with log.open("a", buffering=1, encoding="utf-8") as file:
        status = job(file)
        seconds = round(time.time() - started)
        code = f"{status}" if status >= 0 else f"0; signal {-status}"
        file.write(f"# Accounting: time={seconds} threads=1\n")
        file.write(f"# Ended (code {code}) at {time.ctime()}, elapsed time {seconds} seconds\n")
    return status


def tail(log: Path) -> str:
    if not log.is_file():
        return ""
    with log.open(encoding="utf-8", errors="replace") as file:
        return "".join(deque(file, TAIL_LINES))


def succeeded(log: Path) -> bool:
    return tail(log).rstrip().rpartition("\n")[2].startswith("# Ended (code 0)")


def report_failures(request: Request, failed: Sequence[int]) -> None:
    if failed:
        log = request.log_of(failed[0])
        count = "job" if len(request.numbers) == 1 else f"{len(failed)} / {len(request.numbers)}"
        raise ArasidError(f"{count} failed, log is in {log}\n{tail(log)}")


def run_locally(request: Request) -> None:
    running: list[subprocess.Popen[bytes]] = []

    def run_job(number: int) -> int:
        command = request.for_job(request.command, number)

        def launch(log: TextIO) -> int:
            shell = ["bash", "-o", "pipefail", "-c", command]
            running.append(process := subprocess.Popen(shell, stdout=log, stderr=log, start_new_session=True))
            return process.wait()

        return run_logged(request.log_of(number), command, launch)

    pool = ThreadPoolExecutor(int(request.options.get("max_jobs_run", os.cpu_count() or 1)))
    try:
        numbers = request.pending()
        report_failures(request, [n for n, status in zip(numbers, pool.map(run_job, numbers), strict=True) if status])
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in running:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGTERM)


def stop_as_on_ctrl_c() -> None:
    """A kill or a closed terminal then ends the jobs too. A signal that is ignored, as under nohup, stays so."""
    for kind in STOP_SIGNALS:
        if signal.getsignal(kind) != signal.SIG_IGN:
            signal.signal(kind, signal.default_int_handler)


def main(run: Callable[[Request], None] = run_locally) -> int:
    """A runner's whole command line. Returns the exit status."""
    stop_as_on_ctrl_c()
    try:
        run(parse_request(sys.argv[1:]))
    except (ArasidError, OSError) as error:
        print(f"{Path(sys.argv[0]).name}: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
