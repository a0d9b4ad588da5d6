"""What each product of the recipe was made from, so that nothing stale is ever used."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from arasid.errors import ArasidError, require
from arasid.files import atomic_file
from arasid.recipe.data.conf import read_options
from arasid.recipe.data.datadir import CORE_TABLES
from arasid.recipe.data.tables import table_rows

FEATURES = "feats.scp"


@dataclass(frozen=True)
class Stamp:
    key: str
    """A digest of the settings and of the inputs' content. Empty while the product is being replaced."""
    step: str
    stage: str
    settings: object
    inputs: dict[str, str]
    """Each input's path and fingerprint."""
    conf_folder: str
    outputs: list[str]

    @property
    def remedy(self) -> str:
        return f"rerun from stage {self.stage}" if self.stage else f"rerun {self.step}"


def home_of(product: Path) -> Path:
    """A product is a folder, or the features inside a data directory."""
    return product.parent if product.name == FEATURES else product


def stamp_path(product: Path) -> Path:
    return home_of(product) / (".stamp-features.json" if product.name == FEATURES else ".stamp.json")


def read_stamp(path: Path) -> Stamp | None:
    return msgspec.json.decode(path.read_bytes(), type=Stamp) if path.is_file() else None


def write_stamp(product: Path, stamp: Stamp) -> None:
    with atomic_file(stamp_path(product)) as partial:
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(stamp)))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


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
    key = stamp.key if stamp else ""
    if (path / "wav.scp").is_file():
        tables = [digest((path / name).read_bytes()) for name in CORE_TABLES if (path / name).exists()]
        # A command's files are whichever of its words name one.
        names = (value.split() if value.endswith("|") else [value] for _, _, value in table_rows(path / "wav.scp"))
        files = [] if stamp else [_file_state(Path(name)) for words in names for name in words if "." in name[1:]]
        return digest(key, tables, files)
    if stamp:
        return key
    if path.is_file():
        return digest(path.read_bytes())
    return digest(
        [(str(file.relative_to(path)), _file_state(file)) for file in sorted(path.rglob("*")) if file.is_file()]
    )


def check_fresh(product: Path, checked: dict[Path, str]) -> None:
    """Refuses a product if anything that it was made from, however far back, has changed since."""
    stamp = read_stamp(stamp_path(product))
    if stamp is None:
        return
    require(stamp.key, f"{product} was left half made; {stamp.remedy}")
    stale = None
    for name, then in stamp.inputs.items():
        source = Path(name)
        if stamp.conf_folder and source.is_relative_to(stamp.conf_folder):
            source = Path(os.environ.get("ARASID_CONF", stamp.conf_folder)) / source.relative_to(stamp.conf_folder)
        if source not in checked:
            check_fresh(source, checked)
            checked[source] = fingerprint(source)
        if checked[source] != then:
            stale = stale or source
    if stale:
        raise ArasidError(f"{product} is stale: {stale} has changed since it was made; {stamp.remedy}")
    for name in stamp.outputs:
        require((home_of(product) / name).exists(), f"{home_of(product) / name} is missing; {stamp.remedy}")
