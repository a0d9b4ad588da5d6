"""Trial lists in each of their forms, the names in them, and scoring them from stored vectors."""

import numpy as np
import pytest
from helpers import run, tables, voices_dir

from arasid import ArasidError
from arasid.models.plda import PldaSettings
from arasid.recipe.data import trials
from arasid.recipe.data.archives import write_archive
from arasid.recipe.data.names import find_names, linked_files
from arasid.recipe.data.tables import write_table
from arasid.recipe.products import stored_vectors
from arasid.scoring.backends import AsNorm, Cosine, LdaPlda
from arasid.systems.shipped import SHIPPED
from arasid.util.arrays import seeded, unit_length


@pytest.mark.parametrize(
    "text",
    [
        "a b target\nb c nontarget\n",
        "1 a b\n0 b c",
        "a b tgt\nb c imp\n",
        "a b 1\nb c 0\n",
        "\ufeff1\ta\tb \r\n\r\n  b  c  Nontarget\r\n",
    ],
)
def test_each_form_of_a_list_gives_the_same_trials(tmp_path, text):
    found = trials.read_trials(tables(tmp_path, trials=text) / "trials")
    assert (found.pair(0), found.pair(1), found.targets.tolist()) == ("a b", "b c", [True, False])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 a b\n\n1,a,c\n", r"trials:3: expected .* found '1,a,c'"),
        ("a b maybe\n", "trials:1: expected"),
        ("1 a 0\n2 b 1\n", "first on some lines and last on others"),
        ("a b target\nb c\n", "1 trials have no label, such as 'b c'"),
        (" \n\n", "holds no trials"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(trials, "BLOCK", 2)
    with pytest.raises(ArasidError, match=message):
        assert trials.read_trials(tables(tmp_path, trials=text) / "trials").targets is None


def test_names_are_ids_before_they_are_endings_of_paths():
    candidates = [
        ("id1-x-y-00001", "sox a.m4a - |"),
        ("id2/v/00001.wav", ""),
        ("third", "/my disk/dev/aac/id3/v/00001.m4a"),
        ("fourth", "/corpus/id4/third.wav"),
        ("fifth", "/corpus/id4/third.flac"),
    ]
    names = {
        "id1/x-y/00001.wav": "id1-x-y-00001",
        "id2-v-00001": "id2/v/00001.wav",
        ".\\id3\\v\\00001.WAV": "third",
        "third": "third",
        "id4/third.flac": "fifth",
        "d3/v/00001.wav": "",
    }
    assert find_names(list(names), candidates, "here") == list(names.values())
    with pytest.raises(ArasidError, match="id4/third could be any of 2 in here"):
        find_names(["id4/third"], candidates, "here")


def test_linked_folders_are_followed_once(tmp_path):
    tables(tmp_path / "disk", **{"a.wav": "", "._a.wav": "", "a.txt": ""})
    (root := tmp_path / "root").mkdir()
    for link, target in ((root / "dev", "disk"), (root / "twin", "disk"), (tmp_path / "disk/loop", "root")):
        link.symlink_to(tmp_path / target)
    assert list(linked_files(root)) == [f"{root}/dev/a.wav"]


@pytest.mark.parametrize(
    "scores", ["s/a.wav s/b.wav 2\ns/a.wav t/c.wav -1", "2 s/a s/b\n-1 s/a t/c", "s-a s-b 2\ns-a t-c -1"]
)
def test_a_voxceleb_list_finds_its_scores_under_paths_or_kaldis_ids(tmp_path, scores):
    tables(tmp_path, scores=scores, trials="0 s/a.wav t/c.wav\n1 s/a.wav s/b.wav\n")
    found, targets = trials.join_scores(tmp_path / "scores", tmp_path / "trials")
    assert (found.tolist(), targets.tolist()) == ([-1, 2], [False, True])


@pytest.mark.parametrize("kind", ["cosine", "plda", "as-norm"])
@pytest.mark.parametrize(("block", "kept"), [(1 << 23, 1 << 26), (7 * 8, 0)], ids=["at once", "in blocks from disk"])
def test_pairs_score_as_the_whole_table_does(tmp_path, monkeypatch, kind, block, kept):
    monkeypatch.setattr(stored_vectors, "BLOCK", block)
    monkeypatch.setattr(stored_vectors, "MOST_KEPT", kept)
    rng = seeded("pairs")
    vectors = rng.standard_normal((120, 8), np.float32)
    backend = {
        "cosine": Cosine(),
        "plda": LdaPlda.train(vectors, np.arange(120) % 12, PldaSettings(6)),
        "as-norm": AsNorm(Cosine(), unit_length(vectors[:30])),
    }[kind]
    offsets = write_archive(tmp_path / "v.ark", ((f"{n:03d}", vector) for n, vector in enumerate(vectors)))
    write_table(tmp_path / "v.scp", {key: f"{tmp_path}/v.ark:{offset}" for key, offset in offsets.items()})
    stored, (rows, columns) = stored_vectors.StoredVectors(tmp_path / "v.scp"), rng.integers(120, size=(2, 200))
    table = backend.scorer(backend.enrolled_side(backend.project(vectors)))(vectors)[0]
    found = stored_vectors.score_pairs(backend, stored, stored, rows, columns)
    assert found == pytest.approx(table[rows, columns], abs=1e-4)


def test_a_voxceleb_list_goes_through_the_stored_vectors_tools(tmp_path):
    """The ids have nothing in common with the paths, so the files behind the vectors must be looked up."""
    data = voices_dir(tmp_path / "data", (1, 2), 2)
    for name in ("utt2spk", "wav.scp"):
        (data / name).write_text("".join(f"u{line}" for line in (data / name).read_text().splitlines(True)))
    run("steps/extract_embeddings.sh", SHIPPED / "builtin", data, tmp_path / "vectors")
    tables(
        tmp_path,
        vox="1 audio/s1-0.wav audio/s1-1.wav\n0 audio/s1-0.wav audio/s2-1.wav\n",
        ids="us1-0 us1-1\nus1-0 us2-1",
    )
    scp, scores = tmp_path / "vectors/embedding.scp", {name: tmp_path / f"vectors/{name}" for name in ("vox", "ids")}
    for name, path in scores.items():
        run("steps/score_vectors.sh", SHIPPED / "builtin", scp, scp, tmp_path / name, path)
        assert run("utils/compute_eer.sh", path, tmp_path / "vox").stdout.startswith("%EER 0.00 trials=2 ")
    assert scores["vox"].read_text().startswith("audio/s1-0.wav audio/s1-1.wav ")
    assert scores["vox"].read_text().split()[2::3] == scores["ids"].read_text().split()[2::3]
