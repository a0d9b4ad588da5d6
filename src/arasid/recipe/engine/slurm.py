"""Kaldi's `slurm.pl`: the same call as `run.py`, as a Slurm job array. Each task runs `run.py`, so the logs agree."""

import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from arasid.errors import require
from arasid.files import read_text
from arasid.recipe.data.words import split_words
from arasid.recipe.engine.runner import Request, report_failures, succeeded, tail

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


def _in_queue(array: Sequence[str]) -> bool:
    """A controller that does not answer is asked again; one that has forgotten the array says so."""
    asked = subprocess.run(["squeue", "--noheader", "--format=%i", "--jobs", *array], capture_output=True, text=True)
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


def run_on_slurm(request: Request) -> None:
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
    runner = shlex.join([sys.executable, "-m", "arasid.recipe.engine.runner"])
    task = f'{request.variable}="$SLURM_ARRAY_TASK_ID"' if request.variable else ""
    script = queue / f"{stem}sh"
    script.write_text(
        f"#!/bin/bash\nexec {runner} {task} {shlex.join([request.log, *request.words])}\n", encoding="utf-8"
    )
    most = request.options.get("max_jobs_run")
    span = (
        f"{numbers[0]}-{numbers[-1]}" if len(numbers) == numbers[-1] - numbers[0] + 1 else ",".join(map(str, numbers))
    )
    output = str(queue / stem).replace("%", "%%") + "%a.out"
    command += [
        "--parsable",
        "--no-requeue",  # a pre-empted job fails its step, and must not come back after that
        f"--array={span}{f'%{most}' if most else ''}",
        f"--job-name={stem.strip('.')}",
        f"--output={output}",
    ]
    submitted = subprocess.run([*command, str(script)], capture_output=True, text=True, start_new_session=True)
    require(submitted.returncode == 0, f"Slurm refused the jobs: {submitted.stderr.strip()}")
    number, _, cluster = submitted.stdout.strip().rpartition("\n")[2].partition(";")
    array = [number, f"--clusters={cluster}"] if cluster else [number]
    try:
        _wait(array, logs, outputs)
    except BaseException:
        for kind in (signal.SIGINT, signal.SIGTERM):  # a second Ctrl-C must not leave the array running
            signal.signal(kind, signal.SIG_IGN)
        subprocess.run(["scancel", *array])
        raise
    failed = [index for index, log in enumerate(logs) if not succeeded(log)]
    for index in failed:
        if "\n# Ended (" not in tail(logs[index]):
            logs[index].parent.mkdir(parents=True, exist_ok=True)
            with logs[index].open("a", encoding="utf-8") as log:
                log.write(f"{tail(outputs[index])}# Slurm ended this job: cancelled, or out of memory or time\n")
    report_failures(request, [numbers[index] for index in failed])
