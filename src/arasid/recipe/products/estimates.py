"""Each utterance's estimated room, as a Kaldi table."""

from collections.abc import Mapping
from pathlib import Path

from arasid.recipe.data.tables import read_table, write_table
from arasid.rooms.blind import RoomEstimate

ESTIMATES = "utt2estimate"


def write_estimates(folder: Path, estimates: Mapping[str, RoomEstimate]) -> None:
    write_table(folder / ESTIMATES, {n: f"{e.rt60:.6f} {e.reverberant:d} {e.rt_class}" for n, e in estimates.items()})


def read_estimates(folder: Path) -> dict[str, RoomEstimate]:
    rows = ((name, *value.split()) for name, value in read_table(folder / ESTIMATES).items())
    return {name: RoomEstimate(float(rt60), wet == "1", int(kind)) for name, rt60, wet, kind in rows}
