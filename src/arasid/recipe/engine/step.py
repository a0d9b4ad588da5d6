"""The shape of every step: check the inputs, skip if up to date, work aside, and move the outputs in at the end."""

import inspect
import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from filelock import FileLock

from arasid.errors import require
from arasid.recipe.engine.parallel import Jobs, Launcher
from arasid.recipe.engine.stamps import (
    Stamp,
    check_fresh,
    digest,
    fingerprint,
    home_of,
    read_stamp,
    stamp_path,
    why_again,
    write_stamp,
)
from arasid.util.provenance import code_digest, source_digests

log = logging.getLogger(__name__)

SERIAL = Launcher()
SHOWN_PROBLEMS = 10


class UpToDate(Exception):
    """Ends a step that has nothing to do."""


@dataclass(frozen=True)
class Step:
    output: Path
    """Write outputs here. They move to `final` when the step succeeds."""
    final: Path
    scratch: Path
    jobs: Jobs


def report_skipped(problems: Sequence[str], total: int) -> None:
    """A few bad utterances are named and left out; a majority of them means that something else is wrong."""
    for problem in problems[:SHOWN_PROBLEMS]:
        log.warning("%s", problem)
    for problem in problems[SHOWN_PROBLEMS:]:
        log.debug("%s", problem)
    if problems:
        log.warning("%d of %d utterances were left out", len(problems), total)
    require(2 * len(problems) <= total, "most of the utterances could not be used")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _install(product: Path, output: Path, stamp: Stamp) -> None:
    home, old = home_of(product), read_stamp(stamp_path(product))
    names = sorted(path.name for path in output.iterdir())
    ours = old.outputs if old else []
    for name in names:
        if name not in ours and (home / name).exists():
            backup = home / ".backup" / time.strftime("%Y%m%d-%H%M%S")
            backup.mkdir(parents=True, exist_ok=True)
            (home / name).rename(backup / name)
            log.warning("%s was not made by this step; it is now in %s", home / name, backup)
    write_stamp(product, replace(stamp, key="", outputs=sorted({*ours, *names})))
    for name in ours:
        _remove(home / name)
    for name in names:
        (output / name).rename(home / name)
    write_stamp(product, replace(stamp, outputs=names))


def _borrow(key: str, output: Path, home: Path) -> tuple[Path, Stamp] | None:
    """Copies a product with the same key from the work folders in ARASID_REUSE, one a line."""
    for work in filter(None, os.environ.get("ARASID_REUSE", "").splitlines()):
        for path in (
            p for pattern in ("data/*", "exp/*", "exp/*/*") for p in Path(work).glob(f"{pattern}/.stamp*.json")
        ):
            stamp = read_stamp(path)
            if stamp and stamp.key == key and all((path.parent / name).exists() for name in stamp.outputs):
                for name in stamp.outputs:
                    source = path.parent / name
                    if source.is_dir():
                        shutil.copytree(source, output / name, dirs_exist_ok=True)
                    else:
                        moved = (f"{path.parent.resolve()}/".encode(), f"{home}/".encode())
                        content = source.read_bytes()
                        (output / name).write_bytes(content.replace(*moved) if name.endswith(".scp") else content)
                return path.parent, stamp
    return None


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# {shlex.join(sys.argv)}\n# Started at {time.ctime()}\n#\n", encoding="utf-8")
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    logging.getLogger("arasid").addHandler(handler)
    try:
        yield
    except Exception as error:
        handler.emit(logging.makeLogRecord({"levelname": "ERROR", "msg": str(error)}))
        raise
    finally:
        logging.getLogger("arasid").removeHandler(handler)
        handler.close()


def _calling_files() -> list[str]:
    """The file that called `making` and, if it is a helper, the others up to the step's command line."""
    files, frame = list[str](), inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module == f"{__package__}.command":
            return files
        if module != __name__ and module.partition(".")[0] not in sys.stdlib_module_names:
            files.append(frame.f_code.co_filename)
    return files[:1]


@contextmanager
def making(
    name: str, product: Path, inputs: Sequence[Path | None], settings: object, launcher: Launcher = SERIAL
) -> Iterator[Step]:
    """Raises `UpToDate` if `product` already comes from these settings, inputs and code.

    Conf files count as inputs. The code is the caller's file and all that it imports, however indirectly.
    """
    code = source_digests(_calling_files())
    home = home_of(product).resolve()
    known: dict[Path, str] = {}
    sources = [path.resolve() for path in inputs if path]
    for source in sources:
        require(source.exists(), f"{source} is missing; run the earlier stage that makes it")
    if sources:
        check_fresh(sources[0], known, *sources[1:])
    prints = {str(source): known.get(source) or fingerprint(source) for source in sources}
    described = msgspec.to_builtins(settings, enc_hook=str)
    # What a conf file says is in `settings`, so an edit that changes nothing here redoes nothing.
    key = digest(name, code_digest(code), described, [v for k, v in prints.items() if not k.endswith(".conf")])
    stage, conf_folder = os.environ.get("ARASID_STAGE", ""), os.environ.get("ARASID_CONF", "")
    forced = os.environ.get("ARASID_FORCE", "")
    stamp = Stamp(key, name, stage, described, prints, conf_folder, [], code, forced)

    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / ".lock"):
        old = read_stamp(stamp_path(product))
        if old:
            whole = all((home / output).exists() for output in old.outputs)
            if old.key == key and whole and forced in ("", old.forced):
                write_stamp(product, replace(stamp, outputs=old.outputs, stage=stage or old.stage, forced=old.forced))
                raise UpToDate(f"{product} is up to date")
            log.info("making %s again: %s", product, why_again(old, stamp))
        scratch = home / f".work-{name}-{key}{forced}"
        for abandoned in set(home.glob(f".work-{name}-*")) - {scratch}:
            shutil.rmtree(abandoned)
        step = Step(scratch / "output", home, scratch, Jobs(launcher, scratch, home / "log"))
        step.output.mkdir(parents=True, exist_ok=True)
        if not forced and (loan := _borrow(key, step.output, home)):
            lender, lent = loan
            _finish(product, step, replace(stamp, forced=lent.forced))
            raise UpToDate(f"{product} is reused from {lender}")
        started = time.monotonic()
        with _logging_to(home / "log" / f"{name}.log"):
            try:
                yield step
            finally:
                step.jobs.close()
            _finish(product, step, stamp)
            log.info("made %s in %.0f s", product, time.monotonic() - started)


def _finish(product: Path, step: Step, stamp: Stamp) -> None:
    # Kept task results point into the output, so they must not outlive its move.
    moving = step.scratch.rename(step.scratch.with_name(f"{step.scratch.name}-done"))
    _install(product, moving / step.output.name, stamp)
    shutil.rmtree(moving)
