"""A data directory's stored features, read back as the frames that models see."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from arasid.errors import require
from arasid.frontend.pipeline import Features, model_frames
from arasid.frontend.settings import FrontEnd
from arasid.recipe.data.archives import read_entry
from arasid.recipe.data.datadir import Utterance, read_data_dir
from arasid.recipe.data.tables import read_table
from arasid.recipe.engine.stamps import FEATURES, check_fresh, read_stamp, stamp_path
from arasid.util.arrays import Array, pieces

log = logging.getLogger(__name__)

SEGMENT_SECONDS = 5  # back ends learn from pieces as long as the windows that they will score


@dataclass(frozen=True)
class Stored:
    utterance: Utterance
    matrix: str
    voiced: str
    """Locations in archives. Without a `vad.scp`, every frame counts."""

    def frames(self, settings: FrontEnd) -> Array:
        """The speech frames (frames, features), with deltas and normalised."""
        key, size = self.utterance.id, settings.num_ceps or settings.num_mel_bins
        static = read_entry(key, self.matrix, 2)
        voiced = read_entry(key, self.voiced, 1) > 0.5 if self.voiced else np.ones(len(static), bool)
        require(static.shape[1] == size, f"{key} at {self.matrix}: has {static.shape[1]} columns, not {size}")
        require(len(voiced) == len(static), f"{key}: {len(static)} frames, but {len(voiced)} voice-activity decisions")
        return model_frames(Features(static, voiced), settings)


def stored_features(data: Path, settings: FrontEnd) -> list[Stored]:
    """The utterances that have features, which must be fresh and made with `settings`."""
    utterances = read_data_dir(data)
    require((data / FEATURES).is_file(), f"{data / FEATURES} is missing; run stage 2 (steps/make_mfcc.sh)")
    check_fresh(data / FEATURES, {})
    if stamp := read_stamp(stamp_path(data / FEATURES)):
        same = msgspec.convert(stamp.settings, FrontEnd) == settings.static_part()
        require(same, f"{data / FEATURES} was made with another front end than the model's; {stamp.remedy}")
    matrices = read_table(data / FEATURES)
    decisions = read_table(data / "vad.scp") if (data / "vad.scp").exists() else {}
    stored = [Stored(u, matrices[u.id], decisions.get(u.id, "")) for u in utterances if u.id in matrices]
    require(stored, f"{data / FEATURES} has none of the utterances in utt2spk")
    return stored


def segments(stored: Sequence[Stored], settings: FrontEnd) -> Iterator[tuple[Utterance, Array]]:
    """Speech frames (frames, features) in pieces of about five seconds."""
    for item in stored:
        for piece in pieces(item.frames(settings), round(SEGMENT_SECONDS / settings.frame_seconds)):
            if len(piece):
                yield item.utterance, piece
