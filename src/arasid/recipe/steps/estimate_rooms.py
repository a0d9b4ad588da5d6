"""Estimates each utterance's reverberation time and class, and scores that against `utt2rt60` if there is one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from arasid.recipe.data.datadir import Utterance, read_data_dir
from arasid.recipe.data.keys import join
from arasid.recipe.data.sources import load_readable
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.step import making, report_skipped
from arasid.recipe.products.estimates import write_estimates
from arasid.recipe.products.models import load_product
from arasid.recipe.report.resampling import Draws, number_speakers
from arasid.recipe.report.results import Result, count_result, groups_and_means, is_mean, write_results
from arasid.rooms.blind import RoomEstimate, RoomEstimator, rt_class
from arasid.util.arrays import chunks


def estimate_chunk(
    estimator: RoomEstimator, utterances: Sequence[Utterance]
) -> tuple[dict[str, RoomEstimate], list[str]]:
    problems: list[str] = []
    return {u.id: estimator.estimate(samples) for u, samples in load_readable(utterances, problems)}, problems


def result_lines(utterances: Sequence[Utterance], estimates: Sequence[RoomEstimate], keys: str) -> Iterator[Result]:
    truth, found = (np.array([item.rt60 for item in items]) for items in (utterances, estimates))
    right = {
        2: np.array([e.reverberant == (t > 0) for e, t in zip(estimates, truth, strict=True)]),
        4: np.array([e.rt_class == rt_class(t) for e, t in zip(estimates, truth, strict=True)]),
    }
    names, (speakers,) = number_speakers([utterance.speaker for utterance in utterances])
    for condition, rows in groups_and_means([utterance.condition for utterance in utterances]):
        errors, varied = found[rows] - truth[rows], np.ptp(truth[rows]) > 0 and np.ptp(found[rows]) > 0
        correlation = f"correlation={np.corrcoef(found[rows], truth[rows])[0, 1]:.3f}" if varied else ""
        line = join(
            f"%RT60-RMSE {np.sqrt(np.mean(errors**2)):.3f}", condition, keys, f"bias={errors.mean():.3f}", correlation
        )
        draws = Draws(names, speakers[rows])
        squares = draws.mean(errors**2, speakers[rows])
        rmse = replace(squares, values=np.sqrt(squares.values))
        yield Result(line, rmse).with_interval(rmse.interval() if is_mean(condition) else None, 3)
        for classes, hits in right.items():
            own, shares = join(f"classes={classes}", condition, keys), draws.mean(hits[rows], speakers[rows])
            yield count_result("RT60-CLASS", hits[rows], own, shares, interval=is_mean(condition))


def run(estimator: Path, data: Path, result: Path, *, launcher: Launcher, keys: str = "") -> None:
    work, utterances = partial(estimate_chunk, load_product(estimator, RoomEstimator, 7)), read_data_dir(data)
    with making("estimate_rooms", result, [estimator, data], keys, launcher) as step:
        done = list(step.jobs.map("estimate", work, chunks(utterances, 100)))
        report_skipped([problem for _, problems in done for problem in problems], len(utterances))
        found = {name: estimate for estimates, _ in done for name, estimate in estimates.items()}
        write_estimates(step.output, found)
        heard = [utterance for utterance in utterances if utterance.id in found]
        known = (data / "utt2rt60").exists()
        write_results(step.output, result_lines(heard, [found[u.id] for u in heard], keys) if known else [])
