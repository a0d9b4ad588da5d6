"""Kaldi's `slurm.pl`: the same call as `run.py`, as a Slurm job array. Each task runs `run.py`, so the logs agree."""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.words import split_words
from arasid.recipe.engine.runner import STOP_SIGNALS, Request, report_failures, succeeded, tail
from arasid.util.files import read_text

OWN_OPTIONS = ("config", "pick", "max_jobs_run")
LOG_POLL_S, QUEUE_POLL_S = 0.2, 5
LOG_DELAY_S = 60  # a shared file system may show a log well after its job has left the queue


def sbatch_command(conf: Path, options: Mapping[str, str]) -> list[str]:
    """Reads Kaldi's `command ...`, `option name=value|* flags` and `default name=value` lines."""
    command: list[str] = []
    flags: dict[str, list[str]] = {}
    wanted = {name: value for name, value in options.items() if name not in OWN_OPTIONS}
    for number, line in enumerate(read_text(conf).splitlines(), 1):
        kind, *words = split_words(line, f"{conf}:{number}", comments=True) or [""]
        name, equals, value = (words[0] if words else "").partition("=")
        name = name.replace("-", "_")
        if kind == "command":
            command = words
        elif kind == "option" and equals:
            flags[f"{name}={value}"] = words[1:]
        elif kind == "default" and equals:
            wanted.setdefault(name, value)
        else:
            require(not kind, f"{conf}:{number}: expected a command, option or default line")
    require(command, f"{conf} has no 'command sbatch ...' line")
    for name, value in wanted.items():
        chosen = flags.get(f"{name}={value}", flags.get(f"{name}=*"))
        require(
            chosen is not None, f"{conf} does not say what --{name.replace('_', '-')} {value} means; add an option line"
        )
        command += [flag.replace("$0", value) for flag in chosen or []]
    return command


def _ask_slurm(*command: str) -> subprocess.CompletedProcess[str]:
    """Without the user's standing filters, such as SQUEUE_STATES, which would hide our jobs or spare them."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(command, capture_output=True, text=True, env=environment, start_new_session=True)


def _in_queue(array: Sequence[str]) -> bool:
    """A controller that does not answer is asked again; one that has forgotten the array says so."""
    asked = _ask_slurm("squeue", "--noheader", "--format=%i", "--jobs", *array)
    listed = any(line[:1].isdecimal() for line in asked.stdout.splitlines())  # another cluster's name heads its jobs
    return listed or (asked.returncode != 0 and "Invalid job id" not in asked.stderr)


def _wait(array: Sequence[str], logs: Sequence[Path], outputs: Sequence[Path]) -> None:
    waiting, next_look, deadline = dict(zip(logs, outputs, strict=True)), time.monotonic() + QUEUE_POLL_S, float("inf")
    while waiting and time.monotonic() < deadline:
        time.sleep(LOG_POLL_S)
        waiting = {log: output for log, output in waiting.items() if "\n# Ended (" not in tail(log)}
        if waiting and time.monotonic() > next_look:
            next_look = float("inf") if not _in_queue(array) else time.monotonic() + QUEUE_POLL_S
            if next_look == float("inf"):
                explained = all(tail(output) for output in waiting.values())
                deadline = time.monotonic() + (0 if explained else LOG_DELAY_S)


def _script(request: Request) -> str:
    """As under slurm.pl, a job sources `path.sh`, so that it has its tools whatever sbatch exports."""
    runner = shlex.join([sys.executable, "-m", "arasid.recipe.engine.runner"])
    task = f'{request.variable}="$SLURM_ARRAY_TASK_ID"' if request.variable else ""
    paths = (Path(folder, "path.sh").absolute() for folder in (".", os.environ.get("ARASID_ROOT", ".")))
    sourcing = [f". {shlex.quote(str(path))}\n" for path in paths if path.is_file()][:1]
    return "".join(["#!/bin/bash\n", *sourcing, f"exec {runner} {task} {shlex.join([request.log, *request.words])}\n"])


def run_on_slurm(request: Request) -> None:
    """Submits the jobs and waits for them. If this process is stopped, they are cancelled."""
    if not (numbers := request.pending()):
        return
    command = sbatch_command(Path(request.options.get("config", "conf/slurm.conf")), request.options)
    logs = [request.log_of(number) for number in numbers]
    queue = (logs[0].parent / "q").absolute()
    queue.mkdir(parents=True, exist_ok=True)
    stem = request.for_job(Path(request.log).stem, "")
    outputs = [queue / f"{stem}{number}.out" for number in numbers]
    for old in (*logs, *outputs):
        old.unlink(missing_ok=True)
    script = queue / f"{stem}sh"
    script.write_text(_script(request), encoding="utf-8")
    most = request.options.get("max_jobs_run")
    span = (
        f"{numbers[0]}-{numbers[-1]}" if len(numbers) == numbers[-1] - numbers[0] + 1 else ",".join(map(str, numbers))
    )
    output = str(queue / stem).replace("%", "%%") + "%a.out"
    command += [
        *request.flags,
        "--parsable",
        "--no-requeue",  # a pre-empted job fails its step, and must not come back after that
        f"--array={span}{f'%{most}' if most else ''}",
        f"--job-name={stem.strip('.')}",
        f"--output={output}",
    ]
    # A signal waits until the array's number is known, since nothing could cancel it before that.
    array, unblocked = list[str](), signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        try:
            submitted = _ask_slurm(*command, str(script))
            number, _, cluster = submitted.stdout.strip().rpartition("\n")[2].partition(";")
            said = (submitted.stderr or submitted.stdout).strip()
            require(submitted.returncode == 0 and number.isdecimal(), f"Slurm refused the jobs: {said}")
            array = [number, f"--clusters={cluster}"] if cluster else [number]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        _wait(array, logs, outputs)
    except BaseException:
        if array:
            for kind in STOP_SIGNALS:  # a second Ctrl-C must not leave the array running
                signal.signal(kind, signal.SIG_IGN)
            print(_ask_slurm("scancel", *array).stderr, end="", file=sys.stderr)
        raise
    failed = [index for index, log in enumerate(logs) if not succeeded(log)]
    for index in failed:
        if "\n# Ended (" not in tail(logs[index]):
            logs[index].parent.mkdir(parents=True, exist_ok=True)
            with logs[index].open("a", encoding="utf-8") as log:
                log.write(f"{tail(outputs[index])}# Slurm ended this job: cancelled, or out of memory or time\n")
    report_failures(request, [numbers[index] for index in failed])
