"""What each product of the recipe was made from, so that nothing stale is ever used."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from arasid.errors import ArasidError
from arasid.recipe.data.conf import read_options
from arasid.recipe.data.datadir import CORE_TABLES
from arasid.recipe.data.tables import table_rows
from arasid.util.files import atomic_file
from arasid.util.provenance import file_digest

FEATURES = "feats.scp"


@dataclass(frozen=True)
class Stamp:
    key: str
    """A digest of the code, the settings and the inputs' content. Empty while the product is being replaced."""
    step: str
    """Empty in what stands for a stamp that cannot be read."""
    stage: str
    settings: object
    inputs: dict[str, str]
    """Each input's path and fingerprint."""
    conf_folder: str
    outputs: list[str]
    code: dict[str, str]
    """Each source file that the step depends on, and the digest of its text."""
    forced: str
    """Names the `--force` that remade it. Its key is as before, and yet what was made from it is stale."""

    @property
    def remedy(self) -> str:
        return f"rerun from stage {self.stage}" if self.stage else f"rerun {self.step or 'the step that made it'}"


def home_of(product: Path) -> Path:
    """A product is a folder, or the features inside a data directory."""
    return product.parent if product.name == FEATURES else product


def stamp_path(product: Path) -> Path:
    return home_of(product) / (".stamp-features.json" if product.name == FEATURES else ".stamp.json")


def read_stamp(path: Path) -> Stamp | None:
    """One that cannot be read matches no key, and owns no file, so that its product is set aside and remade."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=Stamp) if path.is_file() else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        stage = "0" if os.environ.get("ARASID_STAGE") else ""  # its own is lost, and the others skip what is fresh
        return Stamp("", "", stage, [], {}, "", [], {}, "")


def write_stamp(product: Path, stamp: Stamp) -> None:
    with atomic_file(stamp_path(product)) as partial:
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(stamp)))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _file_state(path: Path) -> tuple[int, int] | None:
    try:
        state = path.stat()
    except (OSError, ValueError):
        return None
    return state.st_size, state.st_mtime_ns


def fingerprint(path: Path) -> str:
    if not path.exists():
        return "missing"
    if path.suffix == ".conf":
        return digest(sorted((name, text) for name, (text, _) in read_options(path).items()))
    stamp = read_stamp(stamp_path(path))
    key = stamp.key + stamp.forced if stamp else ""
    if (path / "wav.scp").is_file():
        tables = [_content_digest(path / name) for name in CORE_TABLES if (path / name).exists()]
        # A command's files are whichever of its words name one.
        names = (value.split() if value.endswith("|") else [value] for _, _, value in table_rows(path / "wav.scp"))
        files = [] if stamp else [_file_state(Path(name)) for words in names for name in words if "." in name[1:]]
        return digest(key, tables, files)
    if stamp:
        return key
    if path.is_file():
        return _content_digest(path)
    return digest(
        [(str(file.relative_to(path)), _file_state(file)) for file in sorted(path.rglob("*")) if file.is_file()]
    )


def _changed(names: Iterable[str]) -> str:
    first, *others = names
    return f"{first} and {len(others)} more have changed" if others else f"{first} has changed"


def why_again(old: Stamp, new: Stamp) -> str:
    """What sets a product that is about to be made apart from the one that it replaces."""
    if new.forced:
        return "--force was given"
    if not old.step:
        return "its stamp cannot be read"
    if not old.key or old.key == new.key:
        return "part of it is missing"
    reasons = []
    if edited := [name for name, now in new.code.items() if old.code.get(name, now) != now]:
        reasons.append(_changed(edited))
    if msgspec.json.encode(old.settings) != msgspec.json.encode(new.settings):
        reasons.append("its settings have changed")
    if inputs := [name for name in new.inputs | old.inputs if old.inputs.get(name) != new.inputs.get(name)]:
        reasons.append(_changed(inputs))
    return "; ".join(reasons) or "another step made it"


def _faults(product: Path, checked: dict[Path, str]) -> Iterator[tuple[Stamp, str]]:
    """What is wrong with a product and with all that it was made from, the sources first."""
    stamp = read_stamp(stamp_path(product))
    if stamp is None:
        return
    if not stamp.key:
        yield stamp, f"{product} was left half made" if stamp.step else f"{stamp_path(product)} cannot be read"
        return
    changed = [name for name, then in stamp.code.items() if file_digest(name) != then]
    for name, then in stamp.inputs.items():
        source = Path(name)
        if stamp.conf_folder and source.is_relative_to(stamp.conf_folder):
            source = Path(os.environ.get("ARASID_CONF", stamp.conf_folder)) / source.relative_to(stamp.conf_folder)
        if source not in checked:
            checked[source] = fingerprint(source)
            yield from _faults(source, checked)
        if checked[source] != then and source != Path(name):
            yield stamp, f"{product} was made with {name}, and {source} differs"
        elif checked[source] != then:
            changed.append(name)
    if changed:
        yield stamp, f"{product} is stale: {_changed(changed)} since it was made"
    for path in (home_of(product) / name for name in stamp.outputs):
        if not path.exists():
            yield stamp, f"{path} is missing"


def check_fresh(product: Path, checked: dict[Path, str], *others: Path) -> None:
    """Refuses products if any file or code that they were made from, however far back, has changed since.

    The earliest stage that is at fault is named. `checked` gathers fingerprints, and spares a second look at them.
    """
    if faults := [fault for own in (product, *others) for fault in _faults(own, checked)]:
        staged = [fault for fault in faults if fault[0].stage.isdecimal()]
        stamp, text = min(staged, key=lambda fault: int(fault[0].stage)) if faults[0] in staged else faults[0]
        raise ArasidError(f"{text}; {stamp.remedy}")
