"""Writes that leave the old content or the new, never a part."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from arasid.errors import ArasidError

PARTIAL = ".partial-"
_PARTIAL_NAME = re.compile(re.escape(PARTIAL) + "[0-9a-f]{12}-(.+)")
PRIVATE_FOLDER, PRIVATE_FILE = 0o700, 0o600


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}-{path.name}")


def partial_files(folder: Path, *, deep: bool = True) -> list[Path]:
    """What killed calls of `atomic_file` left in `folder` or, if `deep`, under it, and nothing else of a like name."""
    found = (folder.rglob if deep else folder.glob)(f"{PARTIAL}*")
    return [path for path in found if _PARTIAL_NAME.fullmatch(path.name) and path.is_file()]


def partial_target(partial: Path) -> Path:
    """The file that one of `partial_files` was to replace."""
    return partial.parent / _PARTIAL_NAME.sub(r"\1", partial.name)


def disk_is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def make_private(path: Path) -> None:
    """Lets only its owner read `path`. Under sudo that is its folder's owner, who would otherwise be locked out."""
    own, folder = path.lstat(), path.parent.stat()
    if own.st_uid == os.geteuid() and not path.is_symlink():
        with suppress(PermissionError):  # FAT and some network disks have neither modes nor owners
            path.chmod(PRIVATE_FOLDER if path.is_dir() else PRIVATE_FILE)
            if own.st_uid == 0 != folder.st_uid:
                os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def private_folder(path: Path) -> Path:
    """Makes the folder, and those above it that are missing, for their owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=PRIVATE_FOLDER, exist_ok=True)
        make_private(path)
    return path


def delete(path: Path) -> None:
    """Deletes a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def overwrite(descriptor: int, offset: int, content: bytes) -> None:
    """Writes over part of a file, and syncs it. Some file systems need room even for that, so a failure is undone."""
    size, old, done = os.fstat(descriptor).st_size, os.pread(descriptor, len(content), offset), 0
    try:
        while done < len(content):
            done += os.pwrite(descriptor, content[done:], offset + done)
        os.fsync(descriptor)
    except OSError:
        os.pwrite(descriptor, old[:done], offset)
        os.ftruncate(descriptor, size)
        raise


@contextmanager
def atomic_file(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` on success. `durable` also survives a power cut."""
    partial = _beside(path)
    try:
        yield partial
        if durable:
            sync(partial)
        partial.replace(path)
        if durable:
            sync(path.parent)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder, which replaces `path` on success."""
    partial, old = _beside(path), _beside(path)
    partial.mkdir()
    try:
        yield partial
        if path.exists():
            path.rename(old)
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8")


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ArasidError(f"{path} is not UTF-8 text; save it as UTF-8") from None
