"""Writes the model folder that `arasid enroll --model` takes, calibrated on held-out speakers if they are given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from arasid import storage
from arasid.errors import require
from arasid.frontend.overlap import OverlapDetector
from arasid.recipe.data.conf import read_conf
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.household_trials import collect_trials, report_lines
from arasid.recipe.products.models import check_product, load_product, load_system
from arasid.recipe.report.results import write_results
from arasid.rooms.banks import NO_BANK, Bank
from arasid.rooms.blind import RoomEstimator
from arasid.scoring.decision import Thresholds
from arasid.scoring.fusion import Fusion
from arasid.systems.model import Model
from arasid.systems.multicondition import MultiConditionSystem, Setup
from arasid.systems.neural import NeuralSystem
from arasid.training.calibration import calibrated


@dataclass(frozen=True)
class DecisionSettings:
    fusion: Literal["top", "top-above", "vote", "calibration"] = "top"
    top_n: int = 1
    fusion_threshold: float = 0.0
    min_score: float = 0.0
    min_difference: float = 0.2
    calibration_windows: int = 4000

    def __post_init__(self) -> None:
        require(self.min_difference >= 0, "min-difference cannot be negative")
        require(self.calibration_windows >= 30, "calibration-windows must be 30 or more")


def _one_setup(system: MultiConditionSystem, name: str) -> MultiConditionSystem:
    kinds: Sequence[str] = list(system.conditions[0].systems)
    choices = {f"{kind}-{setup}": (kind, setup) for kind in kinds for setup in get_args(Setup)}
    choices |= {setup: (kinds[-1], setup) for setup in get_args(Setup)}
    require(name in choices, f"cannot export {name!r}; choose from {', '.join(choices)}")
    return system.only(*choices[name])


def run(
    system: Path,
    model: Path,
    *,
    launcher: Launcher,
    config: Path,
    opts: str = "",
    bank_config: Path | None = None,
    setup: str = "",
    overlap: Path | None = None,
    rt_estimator: Path | None = None,
    for_shipping: bool = False,
    held_out: Path | None = None,
    rooms: Path | None = None,
    noise: Path | None = None,
) -> None:
    check_product(system)
    settings, loaded = read_conf(config, DecisionSettings, opts), load_system(system.resolve())
    require(held_out or settings.fusion != "calibration", "--fusion=calibration needs --held-out speakers")
    bank = read_conf(bank_config, Bank) if bank_config else NO_BANK
    exported = Model(
        _one_setup(loaded, setup) if isinstance(loaded, MultiConditionSystem) else loaded,
        bank,
        None
        if settings.fusion == "calibration"
        else Fusion(settings.fusion, settings.top_n, settings.fusion_threshold),
        Thresholds(settings.min_score, settings.min_difference),
        overlap=load_product(overlap, OverlapDetector) if overlap else None,
        room_estimator=load_product(rt_estimator, RoomEstimator) if rt_estimator else None,
    )
    rounded = for_shipping and not isinstance(loaded, NeuralSystem)
    inputs = [system, overlap, rt_estimator, held_out, rooms, noise, config, bank_config]
    with making("export_model", model, inputs, [settings, bank, setup, for_shipping], launcher) as step:
        if held_out:
            # Scored as it will be stored, so that the calibration sees the rounded weights.
            storage.save(step.scratch / "model", exported, compact=rounded)
            trials = collect_trials(step, step.scratch / "model", held_out, settings.calibration_windows, rooms, noise)
            exported = calibrated(exported, trials)
            write_results(step.output, report_lines(trials, loaded.part_names))
        if for_shipping and isinstance(loaded, NeuralSystem):
            # The built-in model lends its detectors to every shipped network.
            exported = replace(exported, system=loaded.without_weights(), overlap=None, room_estimator=None)
        storage.save(step.output, exported, compact=rounded)
