"""Writes the model folder that `arasid enroll --model` takes, calibrated on held-out speakers if they are given."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from arasid.errors import require
from arasid.frontend.overlap import OverlapDetector
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import data_dirs_in
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making
from arasid.recipe.products.household_trials import collect_trials
from arasid.recipe.products.models import checked_system, load_product, load_vector_system
from arasid.recipe.report.calibration import part_lines, threshold_lines
from arasid.recipe.report.results import write_results
from arasid.rooms.banks import NO_BANK, Bank
from arasid.rooms.blind import RoomEstimator
from arasid.scoring.calibration import WINDOW_TERMS
from arasid.scoring.decision import Thresholds
from arasid.scoring.fusion import Fusion
from arasid.storage import folders
from arasid.systems.model import Model
from arasid.systems.shipped import MeasuredNetwork
from arasid.training.calibration import fit_thresholds, left_out_outcomes, wary_of_narrow_band


@dataclass(frozen=True)
class DecisionSettings:
    fusion: Literal["top", "top-above", "vote", "calibration"] = "top"
    top_n: int = 1
    fusion_threshold: float = 0.0
    min_score: float = 0.0
    min_difference: float = 0.2
    calibration_windows: int = 4000
    enrolment_terms: bool = True
    """Whether the fit knows the enrolment's length, room, noise and bandwidth. A weak system overfits them."""
    narrow_band_rate: float = 0.0
    """Above 0, the guest rate that narrow-band speech is held to, for a system that has heard little of it."""
    room_seconds: float = 0.0
    """For a system that has none: see `VectorSystem`."""

    def __post_init__(self) -> None:
        require(0 <= self.narrow_band_rate < 0.5, "narrow-band-rate must be from 0 to 0.5")
        require(self.min_difference >= 0, "min-difference cannot be negative")
        require(self.room_seconds == 0 or self.room_seconds >= 1, "room-seconds must be 0, or 1 or more")
        require(self.calibration_windows >= 30, "calibration-windows must be 30 or more")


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
    corpora: Path | None = None,
    rooms: Path | None = None,
    noise: Path | None = None,
) -> None:
    settings, loaded = read_conf(config, DecisionSettings, opts), checked_system(system).for_setup(setup)
    require(held_out or settings.fusion != "calibration", "--fusion=calibration needs --held-out speakers")
    require(held_out or not corpora, "--corpora are more than --held-out, which is needed too")
    if settings.room_seconds and not load_vector_system(system).room_seconds:
        loaded = replace(load_vector_system(system), room_seconds=settings.room_seconds)
    bank = read_conf(bank_config, Bank) if bank_config else NO_BANK
    exported = Model(
        loaded,
        bank,
        None
        if settings.fusion == "calibration"
        else Fusion(settings.fusion, settings.top_n, settings.fusion_threshold),
        Thresholds(settings.min_score, settings.min_difference),
        overlap=load_product(overlap, OverlapDetector, 3) if overlap else None,
        room_estimator=load_product(rt_estimator, RoomEstimator, 7) if rt_estimator else None,
    )
    speakers = [held_out, *data_dirs_in(corpora)] if held_out else []
    inputs = [system, overlap, rt_estimator, *speakers, rooms, noise, config, bank_config]
    with making("export_model", model, inputs, [settings, bank, setup, for_shipping], launcher) as step:
        probe = loaded.vectors.embedder.probe() if for_shipping and loaded.vectors else None
        rounded = for_shipping and probe is None
        if speakers:
            # Scored as it will be stored, so that the calibration sees the rounded weights.
            folders.save(step.scratch / "model", exported, compact=rounded)
            households = collect_trials(
                step, step.scratch / "model", speakers, settings.calibration_windows, rooms, noise
            )
            if not settings.enrolment_terms:
                households = [
                    replace(household, qualities=household.qualities[..., :WINDOW_TERMS]) for household in households
                ]
            calibration, guests = fit_thresholds(households, outcomes := left_out_outcomes(households))
            write_results(
                step.output,
                [
                    *part_lines(households, loaded.part_names, loaded.name),
                    *threshold_lines(outcomes, guests, loaded.name),
                ],
            )
            if settings.narrow_band_rate:
                guests = wary_of_narrow_band(guests, outcomes, settings.narrow_band_rate)
            exported = replace(exported, calibration=calibration, guest_threshold=guests)
        if probe is None:
            folders.save(step.output, exported, compact=rounded)
        else:
            folders.save(step.output, MeasuredNetwork.of(exported, probe))
