"""A change to several files of a private folder, which a kill leaves either unmade or for the next command to finish.

.staged/add/     new files, laid out as they will be
.staged/erase/   an empty file for each path that is to go

Renaming `.staged` to `.committed` is the commit. What follows only moves and deletes, and can be repeated.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from arasid.util.files import delete, make_private, private_folder, sync


def _files_under(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()]


class Journal:
    """The caller holds the folder's lock for all but `pending` and `locate`."""

    def __init__(self, folder: Path, last: str) -> None:
        """The file `last` is put in place after the other new ones, since readers find those through it."""
        self._folder, self._last = folder, Path(last)
        self._staged, self._committed = folder / ".staged", folder / ".committed"

    @property
    def pending(self) -> bool:
        """Whether a change is committed and not finished."""
        return self._committed.exists()

    def locate(self, name: str | Path, *, staged: bool) -> Path:
        """Where the newest version of a file is. `staged` includes what is not yet committed."""
        waiting = [self._staged, self._committed] if staged else [self._committed]
        return next((path for root in waiting if (path := root / "add" / name).exists()), self._folder / name)

    def new_folder(self, name: str | Path) -> Path:
        """A folder in which to write files that the commit will put under `name`."""
        return private_folder(self._staged / "add" / name)

    def add(self, name: str | Path, content: bytes) -> None:
        """Stages one file."""
        (self.new_folder(Path(name).parent) / Path(name).name).write_bytes(content)

    def commit(self, erase: Iterable[Path]) -> None:
        """Makes the staged files, and the erasure of these relative paths, certain."""
        for name in erase:
            (private_folder(self._staged / "erase" / name.parent) / name.name).touch()
        for path in [*self._staged.rglob("*"), self._staged]:
            make_private(path)
            sync(path)
        self._staged.rename(self._committed)

    def finish(self) -> None:
        """Carries out the committed change, if there is one."""
        if not self.pending:
            return
        sync(self._folder)
        added, erased = _files_under(self._committed / "add"), _files_under(self._committed / "erase")
        for name in sorted(added, key=lambda name: name == self._last):
            target = private_folder(self._folder / name.parent) / name.name
            if target.is_dir():
                target.rmdir()
            shutil.move(self._committed / "add" / name, target)  # a copy, where audio/ is a link to another disk
            make_private(target)
            sync(target)
        for name in erased:
            delete(self._folder / name)
        for folder in {self._folder / parent for name in added + erased for parent in name.parents}:
            with suppress(FileNotFoundError):
                sync(folder)
        shutil.rmtree(self._committed)
        sync(self._folder)

    def discard(self) -> None:
        """Forgets what was staged and never committed."""
        delete(self._staged)
