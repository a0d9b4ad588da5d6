"""Maps a function over tasks in parallel jobs. Tasks never depend on `--nj`, so neither do results."""

import logging
import pickle
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from arasid.errors import ArasidError, require
from arasid.recipe.data.words import split_words
from arasid.recipe.engine.runner import bare_word, tail
from arasid.recipe.engine.worker import follow_parent, result_file, work_logged

log = logging.getLogger(__name__)

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Launcher:
    """A step's `--nj` and `--cmd`."""

    nj: int = 1
    cmd: str = "run.py"

    def __post_init__(self) -> None:
        require(self.nj >= 1, "--nj must be 1 or more")
        require(self.cmd.strip(), "--cmd is empty")


class Jobs:
    def __init__(self, launcher: Launcher, scratch: Path, logs: Path) -> None:
        self._launcher, self._scratch, self._logs = launcher, scratch, logs
        self._pool: ProcessPoolExecutor | None = None
        self._said_fewer = False

    def close(self) -> None:
        if self._pool:
            for process in list(self._pool._processes.values()):
                process.kill()
            self._pool.shutdown(cancel_futures=True)

    def map(
        self, name: str, function: Callable[[Task], Result], tasks: Sequence[Task], *, keep: bool = True
    ) -> Iterator[Result]:
        """Results in the tasks' order, read one at a time. Kept results are not made again after an interruption."""
        folder = self._scratch / name
        folder.mkdir(parents=True, exist_ok=True)
        todo = [(index, task) for index, task in enumerate(tasks) if not result_file(folder, index).exists()]
        count = min(self._launcher.nj, len(todo))
        if 1 < len(tasks) < self._launcher.nj and not self._said_fewer:
            log.info("using %d jobs, not %d: the work has only that many pieces", len(tasks), self._launcher.nj)
            self._said_fewer = True
        for job in range(count):
            (folder / f"{job + 1}.job").write_bytes(pickle.dumps((function, todo[job::count]), pickle.HIGHEST_PROTOCOL))
        if todo:
            from tqdm import tqdm  # here, so that steps without jobs start sooner

            tqdm.monitor_interval = 0  # no thread: a worker that is forked as one starts can hang in its next import
            with tqdm(desc=name, total=len(tasks), delay=2, leave=False, disable=None) as bar:
                complaint = self._launch(
                    folder, count, lambda: bar.update(len(list(folder.glob("[0-9]*.result"))) - bar.n)
                )
            for position, (index, _) in enumerate(todo):
                if not result_file(folder, index).exists():
                    path = self._logs / f"{name}.{position % count + 1}.log"
                    raise ArasidError(f"a job failed, log is in {path}\n{tail(path)}{complaint}".rstrip())

        def results() -> Iterator[Result]:
            for index in range(len(tasks)):
                with result_file(folder, index).open("rb") as file:
                    yield pickle.load(file)
            if not keep:
                shutil.rmtree(folder)

        return results()

    def _launch(self, folder: Path, count: int, show_progress: Callable[[], object]) -> str:
        """Runs the jobs to their ends, and returns the first line of what the runner said."""
        runner = split_words(self._launcher.cmd, "--cmd")
        command = [sys.executable, "-m", "arasid.recipe.engine.worker", str(folder)]
        if len(runner) == 1 and Path(runner[0]).name == "run.py":
            # Our own runner would start Python afresh for each EM pass; these workers last the whole step.
            self._pool = self._pool or ProcessPoolExecutor(self._launcher.nj, initializer=follow_parent)
            futures = [
                self._pool.submit(
                    work_logged, folder, job, self._logs / f"{folder.name}.{job}.log", shlex.join([*command, str(job)])
                )
                for job in range(1, count + 1)
            ]
            while wait(futures, timeout=0.5).not_done:
                show_progress()
            return "The job was killed, perhaps for memory." if any(f.exception() for f in futures) else ""
        # Kaldi's runners paste words into a shell line, so the command travels in a script.
        script = folder / "job.sh"
        script.write_text(f'exec {shlex.join(command)} "$1"\n', encoding="utf-8")
        log_pattern = str(self._logs / f"{folder.name}.TASK_NUMBER.log")
        require(
            not runner[0].endswith(".pl") or log_pattern == shlex.quote(log_pattern),
            f"{runner[0]} cannot write logs in {self._logs}; use a path of plain letters, or utils/run.py or slurm.py",
        )
        call = [*runner, f"TASK_NUMBER=1:{count}", log_pattern, "bash", bare_word(str(script)), "TASK_NUMBER"]
        with (folder / "runner.log").open("w+") as said, subprocess.Popen(call, stderr=said) as process:
            try:
                while process.poll() is None:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.5)
                    show_progress()
            finally:
                process.terminate()
            said.seek(0)
            return said.readline()
