"""A back end for trials of one utterance against another, and the line that calibrates its scores."""

import numpy as np

from arasid.errors import require
from arasid.scoring.backends import Backend
from arasid.scoring.calibration import fit_llr
from arasid.training.backends import BackendSettings, train_backend
from arasid.util.arrays import Array, seeded

HELD_OUT_SHARE, FEWEST_HELD_OUT, MOST_HELD_OUT = 0.1, 3, 100
VECTORS_EACH = 10


def calibrated_backend(
    own: Backend, vectors: Array, speakers: Array, settings: BackendSettings
) -> tuple[Backend, float, float]:
    """With the slope and offset that make its scores log-likelihood ratios, from speakers that it did not train on.

    `vectors` are shaped (vectors, dimensions), and `speakers` (vectors,).
    """
    rng, (_, people, counts) = seeded("trial calibration"), np.unique(speakers, return_inverse=True, return_counts=True)
    several = rng.permutation(np.flatnonzero(counts > 1))
    require(
        len(several) >= 2 * FEWEST_HELD_OUT, f"training needs {2 * FEWEST_HELD_OUT} speakers with two utterances each"
    )
    held = several[: np.clip(round(HELD_OUT_SHARE * len(several)), FEWEST_HELD_OUT, MOST_HELD_OUT)]
    kept = ~np.isin(people, held)
    backend = train_backend(own, vectors[kept], people[kept], settings)
    rows = np.concatenate([rng.permutation(np.flatnonzero(people == person))[:VECTORS_EACH] for person in held])
    projected, (first, second) = backend.project(vectors[rows]), np.triu_indices(len(rows), 1)
    scores = (backend.enrolled_side(projected) @ backend.test_side(projected).T)[first, second]
    (slope,), offset = fit_llr(scores[:, None].astype(np.float64), people[rows[first]] == people[rows[second]])
    require(slope > 0, "the training speakers cannot be told apart; each needs a folder, or a name in utt2spk")
    return backend, float(slope), offset
