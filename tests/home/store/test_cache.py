"""A new take costs its own embeddings, and the scores are those of all the takes enrolled at once."""

import shutil

import numpy as np
import pytest
from helpers import ROOT, voice, wav

from arasid import Home
from arasid.embedders import statistics
from arasid.embedders.pretrained import OnnxEmbedder
from arasid.home.store import reading
from arasid.home.store.reading import StoreReader
from arasid.storage import folders
from arasid.systems.multicondition import MultiConditionSystem
from arasid.util.arrays import RATE

RELEASED = ROOT / "tests/stored/0.1.0"
MODELS = ["models/conditions-gmm", "models/conditions-ivector", "models/conditions-neural", "models/ivector"]
MODELS += ["models/neural-plda", "random.onnx", "../format1/models/c0e24dcae8e74b03ba83b44e443f5e0c"]


@pytest.fixture
def spy(monkeypatch):
    def watch(owner, name):
        calls, real = [], getattr(owner, name)

        def call(*given, **more):
            calls.append((*given, *more.values()))
            return real(*given, **more)

        monkeypatch.setattr(owner, name, call)
        return calls

    return watch


def add(home, samples, seconds):
    """`enroll` without its checks of whose voice this is."""
    with home.store.changing() as manifest:
        take = home.store.add_take(samples, seconds, origin="confirmed")
        home.store.commit(manifest.adding(manifest.entries_for("ann", "member", [take])))
    return take


@pytest.mark.parametrize("model", MODELS)
def test_takes_that_are_cached_apart_give_the_model_of_them_all(model):
    home, takes = Home(), [voice(1, 4, number) for number in range(3)]
    home.enroll("ann", takes[0], model=RELEASED / model)
    for samples in takes[1:]:
        add(home, samples, 3)
        household = home.household()
    (speaker,), whole = household.scorer.speakers, household.model.enroll(takes)
    assert list(speaker) == list(whole)
    for name, array in whole.items():
        np.testing.assert_allclose(speaker[name], array, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_a_clip_is_all_that_is_read_and_embedded(model, spy):
    home = Home()
    home.enroll("ann", voice(1, 4), model=RELEASED / model)
    add(home, voice(1, 4, 1), 600)  # as its length is listed
    home.household()
    clip = add(home, voice(1, 2, 2), 2)
    read = spy(StoreReader, "samples")
    runs = [spy(OnnxEmbedder, "run"), spy(MultiConditionSystem, "features")]
    frames = spy(statistics, "bank_frames")
    home.household()
    assert {take for *_, take in read} == {clip}
    embedded = [samples for calls in runs for _, samples in calls] + [samples for samples, *_ in frames]
    assert embedded and max(map(len, embedded)) < 3 * RATE


def test_the_default_model_embeds_a_clip_once_in_a_calibrated_home(spy, tmp_path):
    home = Home(shutil.copytree(ROOT / "tests/stored/commits/b80eb6b", tmp_path / "home"))
    add(home, voice(1, 4, 1), 600)
    home.household()
    add(home, voice(1, 2, 2), 2)
    runs = spy(OnnxEmbedder, "run")
    home.household()
    assert len(runs) == 1


def test_enroll_reads_no_earlier_take_but_a_possible_repeat(spy):
    home = Home()
    home.enroll("ann", voice(1, 5), voice(1, 4, 1), model=RELEASED / "models/conditions-gmm")
    earlier, checked = home.store.read().members[0].takes, spy(reading, "verified")

    def read():
        return {take for _, take, thorough in checked if thorough} & set(earlier)

    home.enroll("ann", voice(1, 6, 2))
    assert not read()
    assert "given before" in " ".join(home.enroll("ann", voice(1, 4, 1)).warnings)
    assert read() == {earlier[1]}


def test_calibrate_embeds_each_recording_once(spy, tmp_path):
    home = Home(shutil.copytree(ROOT / "tests/stored/commits/b80eb6b", tmp_path / "home"))
    home.household()
    for name, number in (("ann", 1), ("visitor", 4)):
        wav(tmp_path / f"room/{name}/a.wav", voice(number, 3, 6))
    runs = spy(OnnxEmbedder, "run")
    report = home.calibrate(tmp_path / "room")
    assert Home(home.path).household().shift == report.shift and len(runs) == report.windows == 2


def test_another_model_leaves_nothing_of_the_last_in_the_cache():
    home = Home()
    home.enroll("ann", voice(1, 4), voice(1, 4, 1), model=RELEASED / "models/conditions-gmm")
    before = set(home.path.glob("cache/*/*"))
    home.convert(model=RELEASED / "models/ivector")
    assert before and not before & set(home.path.glob("cache/*/*"))


def test_the_models_description_is_not_read_again_for_each_person(spy):
    home, counts = Home(), []
    reads = spy(folders, "read_description")
    for number in (1, 2, 3):
        home.enroll(str(number), voice(number, 4), model=RELEASED / "models/ivector")
        reads.clear()
        Home().household()
        counts.append(len(reads))
    assert counts[0] == counts[2] > 0
