"""Our side of against_kaldi.py, for work that no step does alone: `our_programs.py NAME ARGUMENT...` is one job."""

import sys
from pathlib import Path

import numpy as np

from arasid.recipe.data.archives import write_archive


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


def em(model, passes, weights, *shards):
    from functools import partial, reduce
    from operator import add

    from arasid.models.gmm import Gmm
    from arasid.models.ubm_training import maximise
    from arasid.storage import folders
    from arasid.util.threads import in_order

    gmm, frames = folders.load(model, Gmm), [np.load(shard, mmap_mode="r") for shard in shards]
    for _ in range(int(passes.name)):
        gmm = maximise(reduce(add, in_order(partial(gmm.statistics, second_order=True), frames)), gmm)
    np.save(weights, gmm.weights)


globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
