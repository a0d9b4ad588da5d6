"""A folder of audio as utterances: the files that a trial list names, or all of them by speaker."""

from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.datadir import Utterance, make_id
from arasid.recipe.data.names import find_names, linked_files


def listed_files(root: Path, names: list[str]) -> list[Utterance]:
    """Those that are found, with their names as ids and their first folders as speakers.

    `root` is searched only for the names that do not start in it.
    """
    require(root.is_dir(), f"{root} is not a folder")
    base = root.absolute()
    paths = {name: str(path) for name in names if (path := base / name).is_file()}
    if others := [name for name in names if name not in paths]:
        paths.update(zip(others, find_names(others, ((path, path) for path in linked_files(root)), root), strict=True))
    return [_file(name, make_id(name.removeprefix("./").split("/")[0]), path) for name, path in paths.items() if path]


def files_by_speaker(root: Path) -> list[Utterance]:
    """From <root>/<speaker>/..."""
    places = ((path, Path(path).relative_to(root.absolute()).parts) for path in linked_files(root))
    found = [_file(make_id(*parts), make_id(parts[0]), path) for path, parts in places if len(parts) > 1]
    require(found, f"{root} has no audio in folders named for their speakers")
    return found


def _file(name: str, speaker: str, path: str) -> Utterance:
    require(not path.endswith("|"), f"{path}: a file's name cannot end in |, which marks a command")
    return Utterance(name, speaker, path)
