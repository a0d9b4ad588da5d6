"""The manual's commands, as they stand there.

Its blocks are run on small stand-ins for the files that they name, with our own servers on their ports. Commands that
take hours, install libraries or change the system are in `NOT_RUN`. Of those, and of the commands in the prose, the
program must exist and take the options.
"""

import re
import shlex
import shutil
import socket
import sys
import tarfile
import tomllib
from functools import cache

import pytest
from helpers import (
    BIN,
    READERS,
    ROOT,
    dinner_across_a_room,
    eventually,
    free_port,
    m4a,
    program,
    provided,
    reader,
    run,
    tables,
    toy_inputs,
    voices_dir,
    wav,
)
from live import accepts, until
from manual import PAGES, blocks, inline, lines
from test_voxceleb_voices import vox  # noqa: F401

from arasid.cli.arguments import build_parser
from arasid.home.presets import CAMPPLUS

pytestmark = pytest.mark.slow

# Other tests run each recipe in egs/ at toy size, and pip in a fresh environment.
NOT_RUN = re.compile(
    r"egs/\w+/run.sh|local/record_lab|utils/compare.sh .*(WORK|egs/)|python -m benchmarks\."
    r"|pip |uv |sudo |as_arasid|(\S+ )?tests/run.sh|\.ci/run|\. \./path.sh"
)
SCRIPT = re.compile(r"(\./run\.sh|-m benchmarks[\w.]+|(steps|utils|local|egs/\w+)/\w+\.(sh|py))")
HOME_PAGES = "README.md deploying.md conversations.md listening.md serving.md home-assistant.md neural.md study.md"
RECIPE_PAGES = "recipe.md comparing.md neural.md trials.md datasets.md"
RANDOM_NETWORK = ROOT / "tests/stored/0.1.0/random.onnx"


def page_named(name):
    return ROOT / name if name == "README.md" else ROOT / "docs" / name


def runnable(page, *, of_home):
    """The blocks for the `arasid` command, or the others."""
    each = ([line for line in lines(block) if not NOT_RUN.match(line)] for block in blocks(page, "bash"))
    return [own for own in each if own and any("arasid " in line for line in own) == of_home]


def test_no_block_is_left_out():
    for page in set(PAGES) - {ROOT / "README.md"}:  # test_strangers.py runs that in a fresh clone
        for of_home, names in ((True, HOME_PAGES), (False, RECIPE_PAGES)):
            assert not runnable(page, of_home=of_home) or page in map(page_named, names.split()), page


@cache
def usage(script, *action):
    return run(*[sys.executable] * (not script.endswith(".sh")), *script.split(), *action, "--help").stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_command_exists_and_takes_its_options(page):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for block in blocks(page, "bash"):
        run("bash", "-n", input=block)
    for command in [*(line for block in blocks(page, "bash") for line in lines(block)), *inline(page)]:
        if extra := re.search(r"pip install .*\.\[(\w+)", command):
            assert extra[1] in extras
        elif own := re.match(r"(?:as_)?arasid (\w+ [^|>&]+)", command):
            assert build_parser().parse_args(shlex.split(own[1])).command
        elif " " in command and (own := SCRIPT.match(command.removeprefix("python "))):
            first, *_ = words = re.sub(r'"[^"]*"', "", command).partition(own[1])[2].partition("|")[0].split() or [""]
            action = [first] * (own[1].startswith("-m benchmarks") and bool(re.fullmatch("[a-z][a-z-]*", first)))
            options = re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words))
            offered = re.findall(r"--[\w-]+", usage(own[1], *action))
            assert set(options) - {"--help", "--force"} <= set(offered), command


@pytest.fixture
def household(corpus, pulse, start, broker, tmp_path):
    """The files that the pages name, CAM++ in the hub's cache, and a microphone into which a guest reads."""
    wav(tmp_path / "ann.wav", reader(READERS["ann"], 0, 20))
    for name in ("ann", "bo"):
        m4a(tmp_path / f"{name}.m4a", reader(READERS[name], 0, 20))
    wav(tmp_path / "dinner.wav", dinner_across_a_room("ann", "guest", "bo"))
    for name in ("door", "command"):
        wav(tmp_path / f"{name}.wav", reader(READERS["ann"], 1, 5))
    tables(tmp_path, **{"dinner.srt": "1\n00:00:01,000 --> 00:00:05,000\nWords.\n"})
    shutil.copy(RANDOM_NETWORK, tmp_path / "wespeaker.onnx")
    fetched = tmp_path / f"hub/models--{CAMPPLUS.repository.replace('/', '--')}/snapshots/{CAMPPLUS.revision}"
    fetched.mkdir(parents=True)
    shutil.copy(provided("ARASID_CAMPPLUS", "CAM++ as an ONNX file"), fetched / CAMPPLUS.name)
    plug_in, microphone = pulse
    plug_in()
    start(program("paplay"), wav(tmp_path / "read.wav", reader(READERS["guest"], 0, 60)), env=microphone)
    with socket.create_server(("127.0.0.1", 0)) as transcriber:
        http = free_port()
        stand_ins = {
            "--record": "--record --seconds 5",
            '"USB Audio"': "pulse",
            "arecord ": f"{program('arecord')} -d 6 ",
            "arasid serve": f"arasid serve --port {http}",
            ":8750": f":{http}",
            ":10301": ":0",
            ":10300": f":{transcriber.getsockname()[1]}",
            "arasid@localhost": f"arasid@127.0.0.1:{broker.port}",
        }
        yield microphone | {"HF_HUB_CACHE": str(tmp_path / "hub"), "no_proxy": "localhost"}, stand_ins


def with_stand_ins(line, stand_ins):
    return re.sub("|".join(map(re.escape, stand_ins)), lambda found: stand_ins[found[0]], line)


@pytest.mark.parametrize("name", HOME_PAGES.split()[1:])
def test_the_commands_for_a_home(name, household, family, start, tmp_path):
    (environment, stand_ins), found = household, runnable(page_named(name), of_home=True)
    assert found
    for number, block in enumerate(found):
        own, running = environment | {"ARASID_HOME": str(tmp_path / f"home{number}")}, []
        if not any("enroll" in line for line in block):
            shutil.copytree(family.path, own["ARASID_HOME"])
        for line in (with_stand_ins(line, stand_ins) for line in block):
            if line.startswith("arasid serve"):
                running.append(start("bash", "-c", f"exec {BIN}/{line}", env=own))
                until(running[-1].errors, lambda said: "HTTP on" in said)
            elif re.match("arasid listen(?! --list)", line):
                running.append(start("bash", "-c", f"exec {BIN}/{line}", env=own))
                running[-1].lines.get(timeout=60)
            else:
                printed = run("bash", "-o", "pipefail", "-c", line, cwd=tmp_path, env=own).stdout
                assert "curl" not in line or '"speaker":"ann"' in printed
        for process in running:
            process.terminate()
            assert process.wait(30) == 0


def test_the_python_examples(household, start, tmp_path):
    (for_files,), (for_blocks,) = (blocks(f"docs/{name}.md", "python") for name in ("deploying", "conversations"))
    head = f"import os; os.chdir({str(tmp_path)!r})\n"
    example = start(sys.executable, "-u", "-c", head + for_files, env=household[0])
    printed = until(example.lines, lambda line: "noise_dbfs" in line)
    assert "speaker Ann" in printed[0]
    head += "import soundfile, soxr; from arasid import Home\n"
    head += "blocks = soxr.resample(soundfile.read('dinner.wav')[0], 16000, 48000).reshape(-1, 4800)\n"
    assert " Ann\n" in run(sys.executable, "-c", head + for_blocks).stdout


def test_the_commands_of_the_recipe(vox, start, tmp_path):  # noqa: F811
    """In one clone with toy settings, page after page. Where only the corpus differs, stage 0 is all that is run."""
    here, toy = tmp_path / "clone", toy_inputs(tmp_path / "toy")
    for name in ("local", "steps", "utils"):
        shutil.copytree(ROOT / name, here / name)
    for name in ("run.sh", "path.sh", "cmd.sh"):
        shutil.copy(ROOT / name, here)
    for name in ("conf", "my_conf"):
        shutil.copytree(toy / "conf", here / name)
    with (here / "my_conf/bank.conf").open("a") as file:
        file.write("\n--wet-dry-mix=0.5\n")
    shutil.copy(RANDOM_NETWORK, here / "network.onnx")
    shutil.copy(vox / "vox1/veri_test2.txt", here)
    for name, part in (("dev-clean-2", "dev-clean"), ("train-clean-5", "train-clean-100")):
        with tarfile.open(tmp_path / f"{name}.tar.gz", "w:gz") as archive:
            archive.add(toy / "libri" / part, f"LibriSpeech/{name}")
    voices_dir(tmp_path / "v1/data/train", range(18), 2)
    voices_dir(tmp_path / "v1/data/test", range(20, 24), 2)
    stand_ins = {
        "/data/LibriSpeech": str(toy / "libri"),
        "/data/VoxCeleb1": shlex.quote(str(vox / "vox1")),
        "/data/VoxCeleb2/test": shlex.quote(str(vox / "vox2/dev")),
        "~/kaldi/egs/mine": str(tmp_path),
        "--nj 8": "--nj 2",
    }
    start(sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", tmp_path, port := free_port())
    eventually(lambda: accepts(port))
    environment = {"ARASID_REUSE": str(here), "ARASID_MIRROR": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1"}
    for name in RECIPE_PAGES.split():
        for line in (line for block in runnable(page_named(name), of_home=False) for line in block):
            if re.fullmatch(r"\./run.sh( --download true| --dataset kaldi .*)?", line):
                line += f" --stop-stage 0 --work other{len(list(here.glob('other*')))}"
            if "score_vectors.sh" in line:
                keys = (here / "exp/ivectors/ivector.scp").read_text().split()[::2]
                tables(here, trials=f"{keys[0]} {keys[1]} target\n{keys[0]} {keys[-1]} nontarget\n")
            run("bash", "-o", "pipefail", "-c", with_stand_ins(line, stand_ins), cwd=here, env=environment)
    assert (here / "det.png").exists() and (here / "exp/neural/nap/model.json").exists()
    assert "backend=as-norm" in (here / "exp/vox/results").read_text()
