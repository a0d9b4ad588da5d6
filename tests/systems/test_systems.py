"""Any embedder goes with any back end, and what is stored has names that never change."""

import json
import shutil
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from helpers import ROOT, run, tables, voice, voices_dir

from arasid import ArasidError
from arasid.recipe.data.archives import read_vectors
from arasid.rooms.banks import NO_BANK, Bank
from arasid.scoring.backends import AsNorm, Cosine
from arasid.storage import folders
from arasid.storage.names import NAMES, decode, encode, stored
from arasid.systems.base import Embedding
from arasid.systems.model import Model
from arasid.systems.networks import read_network
from arasid.systems.shipped import SHIPPED, open_model
from arasid.systems.vector import VectorSystem
from arasid.training.backends import BackendSettings, train_backend
from arasid.util.arrays import seeded, unit_length

RELEASED = ROOT / "tests/stored/0.1.0"
SMALL_BANK = Bank(wet_dry_mix=(0.3,), decay_factor=(0.8,), diffusion=(0.5,))


@cache
def trained_vectors(name):
    builtin = open_model(RELEASED / "models/builtin").system.embedder
    embedder = {
        "supervector": builtin.parts[0],
        "network": builtin.parts[1],
        "builtin": builtin,
        "ivector": open_model(RELEASED / "models/ivector").system.embedder,
        "onnx": read_network(str(RELEASED / "random.onnx")),
    }[name]
    speakers = np.repeat(np.arange(10, 18), 3)
    system = VectorSystem(embedder)
    return embedder, np.stack([system.embed(voice(who, 2, n % 3)).values for n, who in enumerate(speakers)]), speakers


@pytest.mark.parametrize("cohort", [0, 6])
@pytest.mark.parametrize("backend", ["cosine", "nap", "plda"])
@pytest.mark.parametrize("embedder", ["supervector", "network", "builtin", "ivector", "onnx"])
def test_any_embedder_goes_with_any_back_end_and_bank(embedder, backend, cohort, tmp_path):
    own, vectors, speakers = trained_vectors(embedder)
    settings = BackendSettings(4, backend=backend, nap_rank=2, cohort_size=cohort)
    folders.save(tmp_path, VectorSystem(own, train_backend(Cosine(), vectors, speakers, settings)))
    system = folders.load(tmp_path, VectorSystem)
    clips = [voice(who, 2) for who in (10, 11)]
    score = system.scorer([system.enroll([clip], SMALL_BANK) for clip in clips])
    scores = score([system.embed(clip) for clip in clips])
    assert scores.shape == (2, 2, 1, 2)
    assert scores[:, :, 0, 0].argmax(axis=1).tolist() == [0, 1]
    assert scores[0, 1, 0, 0] == pytest.approx(scores[1, 0, 0, 0], rel=0.02, abs=0.02)  # each back end is symmetric


def test_as_norm_is_the_mean_of_the_two_sides_standard_scores():
    enrolled, test, *cohort = unit_length(seeded("as-norm").normal(size=(32, 8)))
    nearest = [np.sort(np.array(cohort) @ side)[-10:] for side in (enrolled, test)]
    expected = np.mean([(enrolled @ test - scores.mean()) / scores.std() for scores in nearest])
    backend = AsNorm(Cosine(), np.array(cohort))
    assert backend.scorer(backend.enrolled_side(enrolled[None]))(3 * test[None]).item() == pytest.approx(expected, 1e-4)


def test_pooling_weighs_vectors_and_bounds_frames():
    pooled = Embedding.pooled([Embedding(np.array([1.0, 0])), Embedding(np.array([0.0, 1]))], [3, 4])
    assert pooled.values == pytest.approx([0.6, 0.8])
    assert Embedding.pooled([Embedding(np.ones((4000, 2)))] * 2, [1, 1]).values.shape == (6000, 2)


@pytest.mark.parametrize("folder", [RELEASED / "models/neural-cohort", SHIPPED / "builtin"], ids=["cohort", "builtin"])
def test_stored_embeddings_score_as_their_system_does(folder, tmp_path):
    run("steps/extract_embeddings.sh", folder, voices_dir(tmp_path / "data", (1, 2), 1), tmp_path / "vectors")
    scp, system = tmp_path / "vectors/embedding.scp", replace(open_model(folder).system, room_seconds=0)
    run(
        "steps/score_vectors.sh", folder, scp, scp, tables(tmp_path, trials="s1-0 s2-0") / "trials", tmp_path / "scores"
    )
    expected = system.scorer([system.enroll([voice(1, 3)], NO_BANK)])([system.embed(voice(2, 3))]).mean()
    first, second = unit_length(read_vectors(scp)[1])
    assert float((tmp_path / "scores").read_text().split()[2]) == pytest.approx(expected, rel=0.01, abs=0.002)
    assert expected != pytest.approx(first @ second, rel=0.01, abs=0.002)


def test_the_names_in_model_folders_are_pinned():
    """A change here breaks users' models, unless it comes with a new format and a migration."""
    pinned = dict(line.split(":") for line in (ROOT / "tests/stored/names.txt").read_text().splitlines())
    own = (
        names
        for kind, names in NAMES.items()
        if kind.__module__.startswith("arasid.") and ".home." not in kind.__module__
    )
    assert {names.kind: " ".join(names.keys.values()) for names in own} == {k: v.strip() for k, v in pinned.items()}


def test_stored_names_owe_nothing_to_the_codes_own():
    @stored("pair", "left right")
    @dataclass(frozen=True)
    class Renamed:
        first: int
        second: tuple[float, ...] = ()

    assert encode(Renamed(1, (2.0,)), Renamed) == {"left": 1, "right": [2.0]}
    assert decode({"left": 1, "right": [2]}, Renamed) == Renamed(1, (2.0,))
    with pytest.raises(ValueError, match="missing required field `right`"):
        decode({"left": 1}, Renamed)
    with pytest.raises(TypeError, match="order"):
        stored("pair", "second first")(Renamed)


def test_a_fault_deep_in_a_model_is_placed(tmp_path):
    folders.save(tmp_path, open_model(RELEASED / "models/ivector"))
    text = (tmp_path / "model.json").read_text()
    for old, cause in (
        ("variances", r"field `x` - at `\$.system.embedder.ubm`"),
        ("ivector", r"'x' - at `\$.system.em"),
    ):
        (tmp_path / "model.json").write_text(text.replace(f'"{old}"', '"x"'))
        with pytest.raises(ArasidError, match=cause):
            folders.load(tmp_path, Model)


def test_a_model_is_written_again_as_it_was_but_for_format_3s_field(tmp_path):
    folder = RELEASED.with_name("0.2.0") / "models/conditions-ivector"
    folders.save(tmp_path, folders.load(folder, Model))
    again, released = (json.loads((own / "model.json").read_text()) for own in (tmp_path, folder))
    assert json.dumps(again["content"]) == json.dumps(released["content"] | {"conversation": None})


def keys_in(content):
    if isinstance(content, dict):
        yield from ((content, key) for key in content)
    for item in content.values() if isinstance(content, dict) else content if isinstance(content, list) else ():
        yield from keys_in(item)


@pytest.mark.parametrize("name", ["builtin", "ivector"])
@pytest.mark.parametrize("released", [True, False], ids=["format 1", "format 2"])
def test_any_misspelt_key_in_a_model_is_refused(name, released, tmp_path):
    folder = shutil.copytree(RELEASED / "models" / name, tmp_path / "model")
    if not released:
        folders.save(folder, open_model(folder))
    description = json.loads((folder / "model.json").read_text())
    for holder, key in list(keys_in(description)):
        if key not in ("supervector", "network") or "type" in holder:  # a part's name is the model's to choose
            holder[f"{key}x"] = holder.pop(key)
            (folder / "model.json").write_text(json.dumps(description))
            with pytest.raises(ArasidError, match="damaged"):
                folders.load(folder, Model)
            holder[key] = holder.pop(f"{key}x")
