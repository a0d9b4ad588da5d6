"""What made a run: its commit, its command, and its conf files."""

import json
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from arasid.recipe.data.conf import read_options
from arasid.recipe.engine.stamps import read_stamp, stamp_path

SETTINGS = "settings.json"
UNSET = "(unset)"
# What can change a figure. The recipes' own RESULTS and the docs cannot.
CODE = ("src", "steps", "utils", "local", "conf", "*.sh", "egs/*.conf", "egs/*.py")


def _git(root: Path, *words: str) -> str | None:
    """None without git, outside a clone, or if `root` has merely been unpacked inside some other clone."""
    if not (root / ".git").exists():
        return None
    try:
        return subprocess.check_output(["git", "-C", root, *words], stderr=subprocess.DEVNULL, encoding="utf-8")
    except (OSError, subprocess.CalledProcessError):
        return None


def commit_of(root: Path) -> str:
    """The short hash, and whether the code or the conf files differ from that commit's."""
    commit = _git(root, "rev-parse", "--short=10", "HEAD")
    if not commit:
        return "unknown"
    return commit.strip() + (" with local changes" if _git(root, "status", "--porcelain", "--", *CODE) else "")


def conf_settings(folder: Path) -> dict[str, str]:
    """As in {"ubm.conf --num-gauss": "256"}. slurm.conf has another syntax, and changes no figure."""
    return {
        f"{path.name} --{name.replace('_', '-')}": text
        for path in sorted(folder.glob("[!.]*.conf"))
        if path.name != "slurm.conf"
        for name, (text, _) in read_options(path).items()
    }


def default_settings(root: Path, folder: Path) -> dict[str, str]:
    """Those of a conf folder as it was committed, so that an edit in place shows. Without git, as it stands."""
    names = _git(root, "ls-tree", "--name-only", "HEAD", f"{folder}/") if folder.is_relative_to(root) else None
    if not names:
        return conf_settings(folder)
    with TemporaryDirectory() as committed:
        for name in names.splitlines():
            Path(committed, Path(name).name).write_text(_git(root, "show", f"HEAD:{name}") or "", encoding="utf-8")
        return conf_settings(Path(committed))


def _flattened(step: str, settings: object) -> Iterator[tuple[str, object]]:
    for number, part in enumerate(settings if isinstance(settings, list) else [settings], 1):
        if isinstance(part, dict):
            yield from ((f"{step} --{name.replace('_', '-')}", value) for name, value in part.items())
        else:
            yield f"{step} setting {number}", part


def product_settings(product: Path) -> dict[str, str]:
    """Those of the steps that made a product and all its inputs. A step that was run twice may give two values."""
    found, sources = dict[str, set[str]](), [product]
    for source in sources:
        if stamp := read_stamp(stamp_path(source)):
            sources += [path for path in map(Path, stamp.inputs) if path not in sources]
            for name, value in _flattened(stamp.step, stamp.settings):
                found.setdefault(name, set()).add(json.dumps(value, separators=(",", ":")))
    return {name: " and ".join(sorted(values)) for name, values in found.items()}


def differences(first: Mapping[str, str], second: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The two values of each setting on which they disagree."""
    both = {name: (first.get(name, UNSET), second.get(name, UNSET)) for name in {**first, **second}}
    return {name: (one, other) for name, (one, other) in both.items() if one != other}


def published(name: str, value: str) -> str:
    """A value as RESULTS gives it: a path on the user's machine becomes a variable named after its option."""
    return "$" + name.rpartition("--")[2].upper().replace("-", "_") if value.startswith("/") else shlex.quote(value)


def command_options(words: Sequence[str]) -> dict[str, str]:
    """From a script's name and then its options, each as `--name=value`."""
    return {name: value for name, _, value in (word.partition("=") for word in words[1:])}


def recorded_command(words: Sequence[str]) -> str:
    """The command to publish, for the same `words`."""
    options = command_options(words).items()
    return " ".join([*words[:1], *(f"{name} {published(name, value)}" for name, value in options)])
