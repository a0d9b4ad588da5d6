import io
import shutil
import sys
import tarfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from helpers import program, run, voice, wav

from arasid.recipe.data.datadir import by_speaker, read_data_dir
from arasid.recipe.data.sources import load
from arasid.recipe.data.tools import validate_data_dir
from arasid.util.arrays import seeded


def prepare(dataset, corpus, *options, status=0):
    data = corpus.parent / "data"
    done = run(sys.executable, f"local/prepare_{dataset}.py", *options, corpus, data, status=status)
    if status:
        return done.stderr
    sets = [path for path in data.iterdir() if path.is_dir()]
    for path in sets:
        validate_data_dir(path)
    return {path.name: read_data_dir(path) for path in sets}


def tree(root, names):
    for name in names:
        wav(root / name, np.full(800, 0.1))
    return root


def test_librispeech_keeps_readers_and_chapters_apart(tmp_path):
    parts = {"dev-clean-2": {1: [5, 6], 13: [7]}, "train-clean-5": {2: [8], 3: [9]}}
    names = [
        f"{p}/{r}/{c}/{r}-{c}-{n:04d}.flac"
        for p, rs in parts.items()
        for r, cs in rs.items()
        for c in cs
        for n in range(4)
    ]
    sets = prepare("librispeech", tree(tmp_path / "my corpus", names))
    assert set(by_speaker(sets["background"])) == {"2", "3"}
    enroll, test = by_speaker(sets["enroll"]), by_speaker(sets["test"])
    assert not {u.session for u in enroll["1"]} & {u.session for u in test["1"]}
    assert (len(enroll["13"]), len(test["13"])) == (2, 2)


def test_one_part_alone_is_split_by_reader(tmp_path):
    sets = prepare(
        "librispeech", tree(tmp_path / "c", [f"dev-clean/{r}/1/{r}-1-{n}.flac" for r in range(12) for n in range(2)])
    )
    assert (len(by_speaker(sets["background"])), len(by_speaker(sets["enroll"]))) == (8, 4)
    assert not by_speaker(sets["background"]).keys() & by_speaker(sets["test"]).keys()


def test_a_few_folders_need_a_background_and_one_file_is_cut_in_two(tmp_path):
    corpus = tree(tmp_path / "c", ["Mary Ann/a.wav", "Mary Ann/b.WAV", "Mary Ann/._a.wav"])
    wav(corpus / "Zoë/only.wav", voice(1, 4))
    (corpus / "Mary Ann/broken.wav").write_text("not audio")
    assert "--background" in prepare("folders", corpus, status=1)
    sets = prepare("folders", corpus, "--part", "evaluation")
    assert [u.speaker for u in sets["test"]] == ["Mary_Ann", "Zoë"]
    np.testing.assert_allclose(np.append(load(sets["enroll"][1]), load(sets["test"][1])), voice(1, 4), atol=1e-4)


def test_chains_with_its_real_names(corpus, tmp_path):
    names = (corpus / "layouts/chains_solo_names.txt").read_text().split()
    files = [f"data/solo/solo/{name[:5]}/{name}.wav" for name in names] + ["data/fast/frf01/frf01_s01_fast.wav"]
    sets = prepare("chains", tree(tmp_path / "c", files), "--part", "evaluation")
    assert [len(sets["enroll"]), len(sets["test"]), len(by_speaker(sets["test"]))] == [36 * 4, 36 * 33, 36]


def test_ema_with_its_real_names_splits_40_and_10(corpus, tmp_path):
    rows = [line.split() for line in (corpus / "layouts/ema_sentences.tsv").read_text().splitlines()[1:]]
    sentences = {
        f"{t}/Wavfiles/4emo_{t}_{mood}_{int(n):02d}{'' if t == 'jn' else '_123'}.wav": int(s)
        for t, n, s in rows
        for mood in ("angry", "happy", "sad", "neutral")
    }
    sets = prepare("ema", tree(tmp_path / "c", sentences), "--part", "evaluation")
    assert Counter((u.speaker, u.condition) for u in sets["enroll"]) == {
        (t, "clean mood=neutral"): 40 for t in ("ab", "jn", "ls")
    }
    tested = Counter(sentences[u.source.removeprefix(f"{tmp_path}/c/")] for u in sets["test"])
    assert tested == dict.fromkeys(range(1, 11), 12)


def test_emodb_never_enrols_from_the_text_that_it_tests(corpus, tmp_path):
    (tmp_path / "c").symlink_to(corpus / "emodb")
    sets = prepare("emodb", tmp_path / "c", "--part", "evaluation")
    assert len(sets["test"]) == 339
    assert all(u.speaker[3:] not in u.source[-12:] and u.source[-7] == "N" for u in sets["enroll"])


def test_a_lab_recorded_with_sox_enrols_from_the_nearest_channel(tmp_path):
    program("sox")
    signals = np.column_stack([voice(n, 2) for n in range(3)])
    source, corpus = wav(tmp_path / "mics.wav", signals, 44_100), tmp_path / "my lab"
    run("local/record_lab.sh", "--channels", 3, "--input", source, corpus, "Mary Ann", input="\n" * 6)
    (corpus / "microphones.csv").write_text("Microphone;Distance\n1;3\n2;0,5\n3;1,5\n")
    sets = prepare("lab", corpus, "--part", "evaluation")
    assert [(u.channel, u.condition) for u in sets["enroll"]] == [(1, "0.5m")] * 2
    assert Counter((u.channel, u.condition) for u in sets["test"]) == {(0, "3m"): 4, (1, "0.5m"): 4, (2, "1.5m"): 4}


@pytest.fixture
def mirror():
    """Serves archives on loopback, and hangs up half way through each one's first download."""
    archives, starts = {}, []
    for part in ("dev-clean-2", "train-clean-5"):
        buffer, entry = io.BytesIO(), tarfile.TarInfo(f"LibriSpeech/{part}/1/2/1-2-0.flac")
        entry.size = 300_000
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            archive.addfile(entry, io.BytesIO(seeded(part).bytes(entry.size)))
        archives[f"/{part}.tar.gz"] = buffer.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            starts.append(int(self.headers.get("Range", "bytes=0-")[6:-1]))
            body = archives[self.path][starts[-1] :]
            self.send_response(206 if starts[-1] else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if starts[-1] else body[:150_000])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"ARASID_MIRROR": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}, archives, starts
        server.shutdown()


def test_downloads_resume_and_are_not_repeated(mirror, tmp_path):
    environment, archives, starts = mirror
    for _ in range(2):
        run("local/download_mini_librispeech.sh", tmp_path / "my corpus", env=environment)
    assert starts == [0, 150_000, 0, 150_000]
    assert (tmp_path / "my corpus/LibriSpeech/dev-clean-2/1/2/1-2-0.flac").read_bytes() == seeded("dev-clean-2").bytes(
        300_000
    )
    shutil.rmtree(tmp_path / "my corpus")
    whole = archives["/dev-clean-2.tar.gz"]
    archives["/dev-clean-2.tar.gz"] = whole[:99_000] + b"damage" + whole[99_006:]
    assert (
        "damaged" in run("local/download_mini_librispeech.sh", tmp_path / "my corpus", env=environment, status=1).stderr
    )
    assert not (tmp_path / "my corpus/LibriSpeech").exists()


@pytest.fixture
def crema(tmp_path):
    """Four actors, with a sentence that enrols, the repeated one, and one that tests."""
    takes = ["IOM_NEU_XX", "IOM_ANG_XX", "IEO_NEU_XX", "IEO_ANG_HI", "DFA_NEU_XX", "DFA_FEA_XX"]
    return tree(
        tmp_path / "c", [f"AudioWAV/{actor}_{take}.wav" for actor in (1001, 1002, 1004, 1074) for take in takes]
    )


def test_crema_for_moods_enrols_neutral_takes_of_other_sentences(crema):
    sets = prepare("crema_moods", crema, "--part", "evaluation")
    assert Counter(u.id[5:] for u in sets["enroll"]) == {"IOM_NEU_XX": 4, "IEO_NEU_XX": 4}
    tested = Counter((u.id[5:8], u.condition) for u in sets["test"])
    assert tested == {("DFA", "clean mood=neutral"): 4, ("DFA", "clean mood=fearful"): 4}


def test_crema_for_chains_keeps_actors_and_sentences_apart(crema):
    sets = prepare("crema_chains", crema)
    assert list(by_speaker(sets["background"])) == ["1001"]
    for name, sentence in (("enroll", "IOM"), ("test", "DFA")):
        assert Counter((u.speaker, u.id[5:8]) for u in sets[name]) == {("1002", sentence): 2, ("1004", sentence): 2}


def test_crema_evaluates_the_benchmarks_actors(crema):
    sets = prepare("crema", crema)
    assert [list(by_speaker(sets[name])) for name in ("background", "test")] == [["1001", "1004"], ["1002", "1074"]]
