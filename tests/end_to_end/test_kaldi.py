"""Against real Kaldi."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import provided, run, voices_dir, wav

from arasid.audio.files import audio_files, read_audio
from arasid.embedders.pretrained import filter_bank
from arasid.frontend.mfcc import cepstra
from arasid.frontend.settings import KALDI_MFCC
from arasid.recipe.data.archives import read_archive, read_entry, write_archive
from arasid.recipe.data.tables import read_table
from arasid.scoring.metrics import verification_figures
from arasid.util.arrays import seeded

pytestmark = pytest.mark.slow


def kaldi(name, *arguments, **options):
    return run(provided("ARASID_KALDI", "Kaldi") / "bin" / name, *arguments, **options)


@pytest.fixture
def speech(corpus, tmp_path):
    samples = read_audio(audio_files(corpus / "lossless")[0])
    (tmp_path / "wav.scp").write_text(f"a {wav(tmp_path / 'a.wav', samples)}\n")
    return samples


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ([], {}),
        (
            ["--num-mel-bins=30", "--num-ceps=24", "--high-freq=7600", "--use-energy=false"],
            {"num_mel_bins": 30, "num_ceps": 24, "high_freq": 7600, "use_energy": False},
        ),
    ],
)
def test_mfccs_match_compute_mfcc_feats(speech, tmp_path, options, changes):
    kaldi("compute-mfcc-feats", "--dither=0", *options, f"scp:{tmp_path}/wav.scp", f"ark:{tmp_path}/k.ark")
    np.testing.assert_allclose(
        cepstra(speech, replace(KALDI_MFCC, **changes)), dict(read_archive(tmp_path / "k.ark", 2))["a"], atol=0.01
    )


@pytest.mark.parametrize("window", ["hamming", "povey"])
def test_the_networks_filter_bank_matches_compute_fbank_feats(speech, tmp_path, window):
    kaldi(
        "compute-fbank-feats",
        "--dither=0",
        "--num-mel-bins=80",
        f"--window-type={window}",
        f"scp:{tmp_path}/wav.scp",
        f"ark:{tmp_path}/k.ark",
    )
    ours, theirs = cepstra(speech, filter_bank(window)), dict(read_archive(tmp_path / "k.ark", 2))["a"]
    np.testing.assert_allclose(ours - ours.mean(axis=0), theirs - theirs.mean(axis=0), atol=0.01)


@pytest.mark.parametrize(
    ("flags", "form", "tolerance"),
    [([], "", 0), ([], ",t", 1e-5), *((["--compress", f"--compression-method={n}"], "", 0.05) for n in (1, 2, 3, 5))],
)
def test_archives_pass_through_copy_feats(tmp_path, flags, form, tolerance):
    matrices = {f"m{rows}": seeded(rows).standard_normal((rows, 13), np.float32) for rows in (1, 200, 5)}
    write_archive(tmp_path / "ours.ark", matrices.items())
    kaldi("copy-feats", *flags, f"ark:{tmp_path}/ours.ark", f"ark,scp{form}:{tmp_path}/k.ark,{tmp_path}/k.scp")
    locations = read_table(tmp_path / "k.scp")
    for key, matrix in matrices.items():
        np.testing.assert_allclose(read_entry(key, locations[key], 2), matrix, atol=tolerance)


def test_kaldi_reads_our_features_and_runs_our_reverberant_copies(tmp_path):
    run("steps/make_rooms.sh", "--opts", "--distance=3 --num-responses=1", tmp_path / "rooms")
    run(
        "steps/make_copies.sh",
        "--opts",
        "--window=0",
        "--rooms",
        tmp_path / "rooms",
        voices_dir(tmp_path / "data", [1], 1),
        tmp_path / "far",
    )
    run("steps/make_mfcc.sh", tmp_path / "far")
    kaldi("compute-mfcc-feats", f"scp:{tmp_path}/far/wav.scp", f"ark:{tmp_path}/k.ark")
    kaldi(
        "select-voiced-frames", f"scp:{tmp_path}/far/feats.scp", f"scp:{tmp_path}/far/vad.scp", f"ark:{tmp_path}/v.ark"
    )
    assert {key: str(len(m)) for key, m in read_archive(tmp_path / "k.ark", 2)} == read_table(
        tmp_path / "far/utt2num_frames"
    )
    assert [matrix.shape[1] for _, matrix in read_archive(tmp_path / "v.ark", 2)] == [13, 13]


@pytest.mark.parametrize("separation", [0.5, 2, 4])
def test_eer_agrees_with_compute_eer(separation):
    targets = np.arange(20_000) < 4000
    scores = seeded(separation).normal(separation * targets)
    lines = "".join(
        f"{score} {'target' if target else 'nontarget'}\n" for score, target in zip(scores, targets, strict=True)
    )
    assert 100 * verification_figures(scores, targets).eer == pytest.approx(
        float(kaldi("compute-eer", "-", input=lines).stdout), abs=0.04
    )
