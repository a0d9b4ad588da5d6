"""Our side of against_kaldi.py, for work that no step does alone: `our_programs.py NAME ARGUMENT...` is one job."""

import sys
from pathlib import Path

import numpy as np

from arasid.recipe.data.archives import read_archive, write_archive


def mfcc(scp, ark):
    from arasid.audio.files import read_audio
    from arasid.frontend.mfcc import cepstra
    from arasid.frontend.pipeline import Features, model_frames
    from arasid.frontend.settings import KALDI_MFCC
    from arasid.recipe.data.tables import read_table

    def frames(path):
        static = cepstra(read_audio(Path(path)), KALDI_MFCC)
        return model_frames(Features(static, np.ones(len(static), bool)), KALDI_MFCC)

    write_archive(ark, ((key, frames(path)) for key, path in read_table(scp).items()))


def accumulate(model, frames, sums):
    from arasid import storage
    from arasid.models.gmm import Gmm

    statistics = storage.load(model, Gmm).statistics(np.load(frames, mmap_mode="r"), second_order=True)
    np.savez(sums, **vars(statistics))


def score(model, offsets, windows, scores):
    from arasid import storage
    from arasid.models.gmm import AdaptedModels, Gmm

    ubm, models = storage.load(model, Gmm), AdaptedModels([np.load(offsets)])
    write_archive(scores, ((key, models.score(ubm, frames)) for key, frames in read_archive(windows, 2)))


globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
