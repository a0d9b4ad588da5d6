"""VoxCeleb and VOiCES, neither of which is here: synthetic voices stand in, under the corpora's own file names."""

import re
import shutil
import sys
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TOY, m4a, run, tables, until_mended, voice, wav

from arasid import ArasidError
from arasid.recipe.data.datadir import read_data_dir
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.steps import score_trials
from arasid.scoring.metrics import verification_figures

VIDEOS = ("x6uYqmx31kE", "8jEAjG6SegY", "-_5r0dWxy17")
VOICES = "Lab41-SRI-VOiCES"
PLACES = ("rm1-babb", "mc01-stu-clo"), ("rm2-none", "mc01-stu-clo"), ("rm2-babb", "mc06-lav-far")


def eer_lines(path):
    """Each %EER line's value and Cllr, by the keys that say what it measured."""
    found = re.findall(r"^%EER (\S+) (.*) minDCF=\S+ Cllr=(\S+)", path.read_text(), re.M)
    return {keys: (float(value), float(cllr)) for value, keys, cllr in found}


def vox_list(speakers):
    files = [f"id{speaker}/{video}/00001.wav" for speaker in speakers for video in VIDEOS]
    return "".join(f"{int(a[:7] == b[:7])} {a} {b}\n" for a, b in combinations(files, 2))


@pytest.fixture(scope="module")
def vox(tmp_path_factory, request):
    """VoxCeleb1 in its two archives' folders, with its lists; and VoxCeleb2, in AAC."""
    folder, seconds = tmp_path_factory.mktemp("vox") / "my corpora", getattr(request, "param", 4)
    for (take, video), speaker in product(enumerate(VIDEOS), (10001, 10002, 10270, 10271, 10272)):
        part = "vox1_test_wav" if speaker >= 10270 else "vox1_dev_wav"
        wav(folder / f"vox1/{part}/wav/id{speaker}/{video}/00001.wav", voice(speaker, seconds, take))
    for (take, video), speaker in product(enumerate(VIDEOS), range(12, 22)):
        (own := folder / f"vox2/dev/aac/id{speaker:05d}/{video}").mkdir(parents=True)
        m4a(own / "00001.m4a", voice(speaker, 2, take))
    lists = {
        "veri_test2": (10270, 10271, 10272),
        "list_test_all2": (10001, 10002, 10270),
        "list_test_hard2": (10001, 10271),
    }
    tables(folder / "vox1", **{f"{name}.txt": vox_list(speakers) for name, speakers in lists.items()})
    return folder


def test_one_step_scores_a_list_from_audio(vox, tmp_path):
    listed = vox / "vox1/veri_test2.txt"
    said = run(ROOT / "steps/score_trials.sh", "builtin", vox / "vox1", listed, "out", cwd=tmp_path).stdout
    assert said.startswith("%EER 0.00 system=builtin condition=trials scores=raw minDCF=0.000 ")
    scores, trials = (list(map(str.split, path.read_text().splitlines())) for path in (tmp_path / "out/scores", listed))
    assert [row[:2] for row in scores] == [row[1:] for row in trials]


def score(audio, trials, result, **options):
    score_trials.run("builtin", audio, trials, result, launcher=Launcher(), config=ROOT / "conf/plda.conf", **options)


@pytest.mark.slow
@until_mended("the built-in model confuses these synthetic voices in 2 s, which the one before it did not")
@pytest.mark.parametrize("vox", [2], indirect=True)
def test_clips_of_two_seconds_are_told_apart_and_well_calibrated(vox, tmp_path):
    score(vox / "vox1", vox / "vox1/veri_test2.txt", tmp_path, train=vox / "vox2/dev/aac")
    rate, cllr = eer_lines(tmp_path / "results")["system=builtin condition=trials"]
    assert rate == 0 and cllr < 0.5


@pytest.mark.slow
def test_other_speakers_calibrate_the_scores_and_nothing_is_embedded_again(vox, tmp_path):
    score(vox / "vox1", vox / "vox1/veri_test2.txt", tmp_path)
    archive = tmp_path / "test/embeddings/embedding.ark"
    made, raw = archive.stat().st_mtime_ns, eer_lines(tmp_path / "results")
    score(vox / "vox1", vox / "vox1/veri_test2.txt", tmp_path, train=vox / "vox2/dev/aac")
    rate, cllr = eer_lines(tmp_path / "results")["system=builtin condition=trials"]
    assert (rate, archive.stat().st_mtime_ns) == (0, made)
    assert cllr < 0.7 < raw["system=builtin condition=trials scores=raw"][1]


@pytest.mark.parametrize(
    ("options", "trials", "message"),
    [
        ({}, vox_list([10270, 10999]), r"12 of 15 trials .* such as 'id10999/x6uYqmx31kE/00001.wav'"),
        ({}, "x6uYqmx31kE/00001.wav 8jEAjG6SegY/00001.wav", "could be any of 5"),
        ({}, vox_list([10270]), "both target and non-target"),
        ({"backend": "plda"}, vox_list([10270, 10271]), "--train"),
        ({"train": Path("vox1/vox1_dev_wav/wav")}, vox_list([10001, 10270]), "such as id10001, are in both"),
        ({"train": Path("vox1")}, vox_list([10001, 10270]), "00001.wav is in both"),
    ],
    ids=["absent", "ambiguous", "one kind", "untrained", "shared speaker", "shared file"],
)
def test_an_unfit_list_is_refused_before_any_embedding(vox, tmp_path, monkeypatch, options, trials, message):
    monkeypatch.chdir(vox)
    with pytest.raises(ArasidError, match=message):
        score(Path("vox1"), tables(tmp_path, trials=trials) / "trials", tmp_path / "out", **options)
    assert not list(tmp_path.rglob("*.ark"))


def test_a_silent_file_is_rejected_and_labels_may_be_left_out(tmp_path):
    for name, samples in {"a": voice(1, 2), "b": voice(1, 2, 1), "c": voice(2, 2), "d": 0 * voice(2, 2)}.items():
        wav(tmp_path / f"{name}.flac", samples)
    trials = tables(tmp_path, trials="a.wav b.wav\na.wav c.wav\na.wav d.wav\n") / "trials"
    score(tmp_path, trials, tmp_path / "out")
    same, other, silent = map(float, (tmp_path / "out/scores").read_text().split()[2::3])
    assert same > other == silent
    assert "1 of 3 trials had no speech" in (tmp_path / "out/log/score_trials.log").read_text()


def test_voxceleb_gets_kaldis_ids_and_keeps_a_lists_speakers_apart(vox, tmp_path):
    for option in ("only", "without"):
        listed = vox / "vox1/veri_test2.txt"
        run(sys.executable, "local/make_voxceleb.py", f"--{option}", listed, vox / "vox1", tmp_path / option)
    assert read_data_dir(tmp_path / "only")[0].id == "id10270--_5r0dWxy17-00001"
    assert {utterance.speaker for utterance in read_data_dir(tmp_path / "without")} == {"id10001", "id10002"}


@pytest.mark.slow
def test_the_voxceleb_recipe_trains_an_ivector_and_scores_each_list(vox, tmp_path):
    conf = shutil.copytree(ROOT / "conf", tmp_path / "conf")
    tables(conf, **{"ivector.conf": TOY["ivector"]})
    options = ["--corpus", vox / "vox1", "--work", tmp_path, "--conf", conf, "--nj", 1]
    assert "needs --background" in run("egs/voxceleb/run.sh", *options, "--lists", "O E", status=2).stderr
    model = ["--embedding", "ivector", "--num-gauss", 8, "--lists", "E H", "--backends", "as-norm plda"]
    run("egs/voxceleb/run.sh", *options, "--background", vox / "vox2", *model)
    found = eer_lines(tmp_path / "RESULTS")
    wanted = [
        f"system=ivector {key}condition=trials list={name}"
        for name in "EH"
        for key in ("backend=as-norm ", "backend=plda ")
    ]
    assert list(found) == wanted
    assert sum(rate for rate, _ in found.values()) / len(found) < 40  # 28, from a minute of training speech
    assert ".m4a" in (tmp_path / "data/train/wav.scp").read_text()


def far_name(speaker, chapter, place):
    return f"{VOICES}-{place[0]}-sp{speaker:04d}-ch{chapter:06d}-sg0007-{place[1]}-dg150"


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    """The challenge's two parts, and the devkit, for speakers 32, 307 and 1050."""
    folder, speakers, dev, evaluation, models, names = (
        tmp_path_factory.mktemp("voices"),
        (32, 307, 1050),
        [],
        [],
        [],
        [],
    )
    for speaker in speakers:
        source = f"{VOICES}-src-sp{speaker:04d}-ch000001-sg0042"
        wav(folder / f"VOiCES_devkit/source-16k/test/sp{speaker:04d}/{source}.wav", voice(speaker, 2))
        wav(
            folder / f"Development_Data/sid_dev/sp{speaker:04d}/{far_name(speaker, 1, PLACES[0])}.wav",
            voice(speaker, 2),
        )
        wav(folder / f"sid_eval/e{speaker}.wav", voice(speaker, 2))
        models.append(f"model{speaker} sid_eval/e{speaker}.wav\n")
        names.append(f"e{speaker} {source}.wav\n")
        for chapter, (take, place) in product((1, 2), enumerate(PLACES, 1)):
            name = f"sp{speaker:04d}/{far_name(speaker, chapter, place)}.wav"
            wav(
                folder / f"VOiCES_devkit/distant-16k/speech/test/{place[0].replace('-', '/')}/{name}",
                voice(speaker, 2, take),
            )
            if chapter == 2:
                wav(folder / f"Development_Data/sid_dev/{name}", voice(speaker, 2, take))
                wav(folder / f"sid_eval/t{speaker}_{take}.wav", voice(speaker, 2, take))
                names.append(f"t{speaker}_{take} {name}\n")
                for other in speakers:
                    label = "tgt" if other == speaker else "imp"
                    dev.append(f"{far_name(other, 1, PLACES[0])} sid_dev/{name} {label}\n")
                    evaluation.append(f"model{other} t{speaker}_{take}.wav {label}\n")
    wav(folder / f"VOiCES_devkit/distant-16k/distractors/rm1/babb/{VOICES}-rm1-babb-mc01-stu-clo.wav", voice(0, 2))
    tables(folder / "Development_Data/sid_dev_lists_and_keys", **{"dev-trial-keys.lst": "".join(dev)})
    tables(folder / "sid_eval_lists", **{"eval-enroll.lst": "".join(models)})
    released = {"trial-keys.lst": evaluation, "map": names}
    tables(
        folder / "release", **{f"VOiCES_challenge_2019_eval.SID.{end}": "".join(own) for end, own in released.items()}
    )
    return folder


def test_each_part_of_voices_gets_its_speakers_conditions_and_trials(voices, tmp_path):
    run(sys.executable, "local/make_voices.py", voices, tmp_path)
    for part in ("dev", "eval", "corpus"):
        known = {utterance.id: utterance for utterance in read_data_dir(tmp_path / part)}
        rows = [line.split() for line in (tmp_path / part / "trials").read_text().splitlines()]
        assert len({(enrolled, tested) for enrolled, tested, _ in rows}) == 27
        for enrolled, tested, label in rows:
            assert (known[enrolled].speaker == known[tested].speaker) == (label == "target")
            assert known[enrolled].session != known[tested].session
        last = known["sp0307-rm2-babb-ch000002-sg0007-mc06-lav-far-dg150"]
        assert last.condition == "far room=rm2 mic=mc06-lav-far distractor=babb"
        assert last.source.endswith("t307_3.wav" if part == "eval" else f"{far_name(307, 2, PLACES[2])}.wav")


def assert_groups_hold_their_own_trials(work, found):
    rows = [line.split() for line in (work / "exp/scores/eval_own/scores").read_text().splitlines()]
    for key in ("room=rm1", "room=rm2", "mic=mc06-lav-far", "distractor=babb"):
        own = [(float(score), a[:6] == b[:6]) for a, b, score in rows if key.partition("=")[2] in b]
        figures = verification_figures(*map(np.array, zip(*own, strict=True)))
        line = found[f"system=builtin condition=trials {key} list=eval"]
        assert line == pytest.approx((100 * figures.eer, figures.cllr), abs=0.006)


@pytest.mark.slow
def test_the_voices_recipe_reports_by_room_microphone_and_distractor(voices, tmp_path):
    for reader, take in product((307, *range(12, 20)), range(3)):
        wav(tmp_path / f"libri/train-clean-100/{reader}/1/{reader}-1-{take}.flac", voice(reader, 2, take))
    options = ["--corpus", voices, "--background", tmp_path / "libri", "--backends", "own", "--nj", 1]
    run("egs/voices/run.sh", *options, "--work", tmp_path)
    groups = "", "room=rm1", "room=rm2", "mic=mc01-stu-clo", "mic=mc06-lav-far", "distractor=babb", "distractor=none"
    head, found = "system=builtin condition=trials", eer_lines(tmp_path / "RESULTS")
    assert list(found) == [
        f"{head} {key} list={part}".replace("  ", " ") for part in ("dev", "eval", "corpus") for key in groups
    ]
    assert_groups_hold_their_own_trials(tmp_path, found)
    assert {utterance.speaker for utterance in read_data_dir(tmp_path / "data/train")} == set(map(str, range(12, 20)))
