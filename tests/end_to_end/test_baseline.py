"""Plain MFCCs beat ARASID's normalised features in a room. Is that our fault, or does anyone's system do it?"""

from dataclasses import replace

import numpy as np
import pytest
from helpers import provided, run, wav
from scipy.signal import fftconvolve
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from arasid.audio.files import read_audio
from arasid.frontend.pipeline import extract, model_frames
from arasid.frontend.settings import FrontEnd
from arasid.models.ubm_training import UbmSettings, train_ubm_on
from arasid.recipe.data.archives import read_archive
from arasid.recipe.steps.make_rooms import RoomSettings, simulate
from arasid.rooms.banks import Bank, wet_paths
from arasid.scoring.metrics import chance_right
from arasid.systems.gmm import GmmSystem
from arasid.util.arrays import RATE

pytestmark = pytest.mark.slow

BANK = Bank(wet_dry_mix=(0.3, 0.6), decay_factor=(0.8,), diffusion=(0.4,))
UNCLEANED = FrontEnd(band_pass=False, noise_reduction=False, energy_gate=False, ltsd=False, warp=False)  # as Kaldi's
GAUSSIANS, WINDOW, WINDOWS_EACH = 32, 5 * RATE, 6


def kaldi_frames(folder, recordings):
    programs = provided("ARASID_KALDI", "Kaldi") / "bin"
    paths = [wav(folder / f"{n}.wav", 0.9 * samples / np.abs(samples).max()) for n, samples in enumerate(recordings)]
    (folder / "wav.scp").write_text("".join(f"{n} {path}\n" for n, path in enumerate(paths)))
    band = "--num-mel-bins=20", "--low-freq=100", "--high-freq=3500", "--use-energy=false"
    run(programs / "compute-mfcc-feats", *band, f"scp:{folder}/wav.scp", f"ark:{folder}/static.ark")
    run(programs / "add-deltas", f"ark:{folder}/static.ark", f"ark:{folder}/frames.ark")
    return [frames for _, frames in read_archive(folder / "frames.ark", 2)]


def peer_scores(enrolled, tests):
    """Textbook GMM-UBM over every Gaussian, on each person's copies. Shaped (tests, people, copies)."""
    ubm = GaussianMixture(GAUSSIANS, covariance_type="diag", tol=0.02, random_state=0)
    ubm.fit(np.vstack([copies[0] for copies in enrolled])[::2].astype(float))

    def adapted(frames):
        posteriors = ubm.predict_proba(frames)
        return (posteriors.T @ frames + 10 * ubm.means_) / (posteriors.sum(axis=0)[:, None] + 10)

    means = np.array([[adapted(frames) for frames in copies] for copies in enrolled])
    constants = np.log(ubm.weights_) + norm.logpdf(means, 0, np.sqrt(ubm.covariances_)).sum(axis=-1)
    scores = []
    for frames in (test[::3] for test in tests):  # less the UBM's likelihood, which is the same for everyone
        shared = -0.5 * frames**2 @ ubm.precisions_.T
        joint = np.tensordot(frames, means * ubm.precisions_, (1, 3)) + constants + shared[:, None, None]
        scores.append(logsumexp(joint, axis=-1).mean(axis=0))
    return np.array(scores)


def our_scores(voices, tests, front_end):
    frames = [model_frames(extract(voice, front_end), front_end) for voice in voices]
    system = GmmSystem(front_end, train_ubm_on(np.vstack(frames), UbmSettings(GAUSSIANS)))
    score = system.scorer([system.enroll([voice], BANK) for voice in voices])
    return score([system.embed(test) for test in tests])[:, :, 0]


def test_kaldi_and_scikit_learn_lose_as_much_to_cmn_in_one_studio(corpus, tmp_path):
    actors = sorted((corpus / "voices/crema-d").glob("*/"))
    rooms = [response for _, _, response in simulate(RoomSettings(distance=(3,), num_responses=5))]
    voices = [read_audio(actor / "enrol/speech.opus")[: 30 * RATE] for actor in actors]
    spoken = [read_audio(actor / "test/speech.opus") for actor in actors]
    dry = [(n, own[k * WINDOW :][:WINDOW]) for n, own in enumerate(spoken) for k in range(WINDOWS_EACH)]
    talkers, windows = zip(*((n, window) for n, window in dry if len(window) == WINDOW), strict=True)
    tests = [fftconvolve(window, rooms[k % len(rooms)])[:WINDOW] for k, window in enumerate(windows)]

    def copies(voice):
        wet = [fftconvolve(voice, path)[: len(voice)] for path in wet_paths(BANK, RATE)]
        return kaldi_frames(tmp_path, [voice] + [(1 - mix) * voice + mix * own for own in wet for mix in BANK.mixes])

    def centred(recordings):
        return [frames - frames.mean(axis=0) for frames in recordings]

    def accuracies(plain, normalised):
        """Of plain MFCCs, CMN, and CMN with the bank."""
        tables = plain[..., 0], normalised[..., 0], normalised.max(axis=2)
        return np.array([100 * chance_right(table, np.array(talkers), 4).mean() for table in tables])

    enrolled, heard = [copies(voice) for voice in voices], kaldi_frames(tmp_path, tests)
    theirs = accuracies(peer_scores(enrolled, heard), peer_scores(list(map(centred, enrolled)), centred(heard)))
    ours, bare = (
        accuracies(*(our_scores(voices, tests, replace(front_end, cmn=cmn)) for cmn in (False, True)))
        for front_end in (FrontEnd(warp=False), UNCLEANED)
    )
    print(f"{len(tests)} windows. Theirs: {theirs.round(1)}; ours: {ours.round(1)}, or {bare.round(1)} uncleaned")
    for plain, normalised, with_bank in (theirs, ours, bare):
        assert plain > max(normalised, with_bank) + 3
    np.testing.assert_allclose(bare, theirs, atol=4)  # 1.1 at most
