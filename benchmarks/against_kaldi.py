"""Times each heavy step beside Kaldi's programs, and checks that the two give the same answer.

Both sides are whole processes that read and write files, with one job for each core and one BLAS thread in each.
Where Kaldi has several ways to do a piece of work, its quickest counts.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kaldi_programs as kaldi
import numpy as np
from scenes import chapters, parser, readers

from arasid import storage
from arasid.arrays import RATE, seeded
from arasid.audio.files import audio_files, encode_audio, read_audio
from arasid.embedders.ivector import IvectorEmbedder
from arasid.frontend.pipeline import extract, model_frames
from arasid.frontend.settings import KALDI_MFCC, FrontEnd
from arasid.models.ivector import Extractor
from arasid.models.plda import PldaSettings
from arasid.models.ubm_training import UbmSettings, train_ubm_on
from arasid.recipe.data.archives import read_archive, write_archive
from arasid.recipe.data.tables import write_table
from arasid.rooms.banks import wet_paths
from arasid.scoring.backends import LdaPlda
from arasid.systems.gmm import GmmSystem
from arasid.systems.model import Model
from arasid.systems.shipped import SHIPPED
from arasid.systems.vector import VectorSystem

ROOT = Path(__file__).resolve().parent.parent
JOBS = range(os.cpu_count())
OURS = shlex.join([sys.executable, str(ROOT / "benchmarks/our_programs.py")])
SEGMENT, SEGMENTS = 500, 2000  # a million frames, as conf/ubm.conf takes
AS_STORED = FrontEnd(num_mel_bins=39, num_ceps=39, delta_order=0, cmn=False, warp=False)


def step(name):
    return shlex.quote(str(ROOT / "steps" / f"{name}.sh"))


def shell(*phases):
    """Wall-clock seconds. Each phase is a command, or a list of commands that share the cores."""

    def one(command):
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command}\n{done.stderr[-2000:]}")

    began = time.perf_counter()
    with ThreadPoolExecutor(len(JOBS)) as pool:
        for phase in phases:
            list(pool.map(one, [phase] if isinstance(phase, str) else phase))
    return time.perf_counter() - began


def best(*phases, before="true"):
    """The quickest of four runs, or of two where they are long. The first also fills the disk's cache."""
    times = []
    while len(times) < (2 if sum(times) > 20 else 4):
        shell(before)
        times.append(shell(*phases))
    return min(times)


def best_way(ways):
    """Tries each once, and the quickest again."""
    once = [shell(way) for way in ways]
    return min(*once, shell(ways[np.argmin(once)]))


def write_scp(folder, name, entries):
    ark = Path(folder, f"{name}.ark").absolute()
    write_table(ark.with_suffix(".scp"), {key: f"{ark}:{at}" for key, at in write_archive(ark, entries).items()})


def write_gmm(name, weights, means, variances):
    Path(name).write_text(kaldi.gmm_text(weights, means, variances))
    return f"gmm-global-copy {name} {name}.dubm"


def prepare(corpus):
    """An hour of WAV files, a million frames as a data directory and as each job's share, and two UBMs."""
    files, parts, seconds, waves = iter(audio_files(corpus / "LibriSpeech")), [], 0, {}
    Path("wav").mkdir(exist_ok=True)
    while sum(map(len, parts)) < SEGMENT * SEGMENTS:
        samples = read_audio(next(files))
        parts.append(model_frames(extract(samples, FrontEnd()), FrontEnd()))
        if seconds < 3600:
            seconds, name = seconds + len(samples) / RATE, f"u{len(parts):04d}"
            waves[name] = f"wav/{name}.wav"
            Path(waves[name]).write_bytes(encode_audio(samples))
    frames = np.vstack(parts)[: SEGMENT * SEGMENTS]
    segments = [(f"s{n:04d}", part) for n, part in enumerate(np.split(frames, SEGMENTS))]
    write_scp("data", "feats", segments)
    for table in ("utt2spk", "wav.scp"):
        write_table(Path("data", table), {key: key for key, _ in segments})
    for job in JOBS:
        write_table(Path(f"wav.{job}.scp"), dict(list(waves.items())[job :: len(JOBS)]))
        write_archive(Path(f"feats.{job}.ark"), segments[job :: len(JOBS)])
        np.save(f"feats.{job}.npy", np.vstack([part for _, part in segments[job :: len(JOBS)]]))
    for size in (512, 2048):
        ubm = train_ubm_on(frames, UbmSettings(size, 2, 300_000))
        storage.save(Path(f"gmm{size}"), ubm)
        storage.save(Path(f"ubm{size}"), GmmSystem(AS_STORED, ubm))
        shell(write_gmm(f"kaldi{size}", ubm.weights, ubm.means, ubm.variances))


def enrolment(corpus):
    paper = storage.load(SHIPPED / "paper", Model)
    Path("take.wav").write_bytes(encode_audio(np.concatenate(chapters(readers(corpus)[0][0]))[: 120 * RATE]))
    Path("take.scp").write_text("a take.wav\n")
    sources = ["scp:take.scp"]
    for wet in wet_paths(paper.bank, RATE):
        for mix in paper.bank.mixes:
            name = f"room{len(sources)}"
            Path(f"{name}.wav").write_bytes(encode_audio(mix * wet + (1 - mix) * np.eye(1, len(wet))[0]))
            Path(f"{name}.scp").write_text(f"a wav-reverberate --impulse-response={name}.wav take.wav - |\n")
            sources.append(f"scp:{name}.scp")
    ubm = paper.system.ubm
    shell(write_gmm("paper", ubm.weights, ubm.means, ubm.variances))
    ways = {}
    for number, source in enumerate(sources):
        features = f"{kaldi.MFCC} {source} ark:- | {kaldi.DELTAS_AND_CMN} ark:copy{number}.ark"
        for way, command in kaldi.accumulations("paper.dubm", f"ark:copy{number}.ark", f"{number}.acc", "mw").items():
            ways.setdefault(way, []).append(f"{features} && {command}")
    # The command takes the cores as threads, which the jobs' setting would forbid.
    ours = best("env -u OMP_NUM_THREADS arasid enroll a take.wav --preset paper --home home", before="rm -rf home")
    yield "enrol 2 minutes as 81 models", ours, lambda: best_way(list(ways.values())), 0, None


def mfcc(corpus):
    ours = best([f"{OURS} mfcc wav.{job}.scp ours.{job}.ark" for job in JOBS])
    theirs = [f"{kaldi.MFCC} scp:wav.{job}.scp ark:- | {kaldi.DELTAS_AND_CMN} ark:kaldi.{job}.ark" for job in JOBS]

    def difference():
        """Of the static cepstra about their mean, where Kaldi's sliding window spans the whole utterance."""
        pairs = zip(*(read_archive(Path(f"{side}.0.ark"), 2) for side in ("ours", "kaldi")), strict=True)
        return max(np.abs(a - b)[:, : KALDI_MFCC.num_ceps].max() for (_, a), (_, b) in pairs if len(a) <= 600)

    yield "MFCC, deltas and CMN for an hour", ours, lambda: best(theirs), 0, difference


def em_pass(corpus):
    for size in (512, 2048):
        model = f"kaldi{size}.dubm"
        ours = best([f"{OURS} accumulate gmm{size} feats.{job}.npy sums.{job}.npz" for job in JOBS])
        ways = [kaldi.accumulations(model, f"ark:feats.{job}.ark", f"{job}.acc") for job in JOBS]

        def difference(model=model):
            """Of each Gaussian's share of the frames, summed."""
            shell(f"gmm-global-est --binary=false --remove-low-count-gaussians=false {model} 0.acc new")
            weights = np.array(Path("new").read_text().split("<WEIGHTS>")[1].split("]")[0].split()[1:], float)
            counts = np.load("sums.0.npz")["counts"]
            return np.abs(weights - counts / counts.sum()).sum()

        yield (
            f"one EM pass, {size} Gaussians",
            ours,
            lambda ways=ways: best_way([[own[way] for own in ways] for way in ways[0]]),
            2 * SEGMENT * SEGMENTS * size * 79,
            difference,
        )


def extractor(corpus):
    jobs, packed, rank = f"--nj {len(JOBS)}", 400 * 401 // 2, 400
    config = shlex.quote(str(ROOT / "conf/ivector.conf"))
    train = f"{step('train_extractor')} {jobs} --config {config} --opts --num-iters=1 ubm512 data extractor"
    shell(
        "gmm-global-to-fgmm kaldi512.dubm full",
        "ivector-extractor-init --ivector-dim=400 --use-weights=false full 0.ie",
    )
    posteriors = [f"{kaldi.posteriors('kaldi512.dubm', f'ark:feats.{job}.ark')} ark:-" for job in JOBS]
    gather = "ivector-extractor-acc-stats --update-variances=false --compute-auxf=false 0.ie"
    one_pass = (
        [f"{posteriors[job]} | {gather} ark:feats.{job}.ark ark,s,cs:- {job}.stats" for job in JOBS],
        f"ivector-extractor-sum-accs {' '.join(f'{job}.stats' for job in JOBS)} - |"
        f"ivector-extractor-est --num-threads={len(JOBS)} 0.ie - 1.ie",
    )
    statistics, products = 2 * SEGMENT * 512 * 79, 2 * 512 * (packed + 39 * rank)
    yield (
        "one extractor EM pass, 512 x 400",
        best(train, before="rm -rf extractor"),
        lambda: shell(*one_pass),
        SEGMENTS * (statistics + 2 * products + rank**3),
        None,
    )
    program = "ivector-extract --compute-objf-change=false 1.ie"
    yield (
        "extraction, 512 x 400",
        best(f"{step('extract_ivectors')} {jobs} extractor data ivectors", before="rm -rf ivectors"),
        lambda: shell([f"{posteriors[j]} | {program} ark:feats.{j}.ark ark,s,cs:- ark:{j}.vectors" for j in JOBS]),
        SEGMENTS * (statistics + products + rank**3 // 3),
        None,
    )


def windows(corpus, count=400):
    paper = storage.load(SHIPPED / "paper", Model)
    ubm, voices = paper.system.ubm, [chapters(folder)[0][: 30 * RATE] for folder in readers(corpus)[0][:4]]
    offsets = np.concatenate([paper.enroll([voice])["offsets"] for voice in voices])
    np.save("offsets.npy", offsets)
    storage.save(Path("paper-ubm"), ubm)
    shell(
        [write_gmm("paper", ubm.weights, ubm.means, ubm.variances)]
        + [
            write_gmm(f"model{n}", ubm.weights, ubm.means + ubm.deviations * own, ubm.variances)
            for n, own in enumerate(offsets)
        ]
    )
    tests = [(f"w{n:04d}", part) for n, part in enumerate(np.split(np.load("feats.0.npy")[: count * SEGMENT], count))]
    write_archive(Path("windows.ark"), tests)
    for job in JOBS:
        write_archive(Path(f"windows.{job}.ark"), tests[job :: len(JOBS)])
    ours = best([f"{OURS} score paper-ubm offsets.npy windows.{job}.ark scores.{job}.ark" for job in JOBS])
    models = ["paper", *(f"model{n}" for n in range(len(offsets)))]
    program = "gmm-global-get-frame-likes --average=true --gselect=ark,s,cs:top.ark"
    theirs = (
        kaldi.selection("paper.dubm", "ark:windows.ark", 5, "top.ark"),
        [f"{program} {name}.dubm ark:windows.ark ark,t:{name}.likes" for name in models],
    )

    def difference():
        likes = np.array([np.loadtxt(f"{name}.likes", usecols=1)[:: len(JOBS)] for name in models])
        found = np.array([scores for _, scores in read_archive(Path("scores.0.ark"), 1)])
        return np.abs((likes[1:] - likes[0]).T - found).max()

    work = 2 * count * SEGMENT * (len(ubm.weights) * 79 + 5 * 41 * len(offsets))
    yield f"{count} windows against {len(offsets)} models", ours, lambda: best(*theirs), work, difference


def plda(corpus):
    """Synthetic i-vectors, since the time depends on their number and size alone."""
    rng, speakers = seeded("plda"), np.repeat(np.arange(500), 8)
    vectors = (rng.standard_normal((500, 400))[speakers] + 2 * rng.standard_normal((4000, 400))).astype(np.float32)
    backend, names = LdaPlda.train(vectors, speakers, PldaSettings()), [f"v{n:04d}" for n in range(2000)]
    ubm = storage.load(Path("ubm512"), GmmSystem).ubm
    storage.save(
        Path("plda"),
        VectorSystem(IvectorEmbedder(AS_STORED, ubm, Extractor(np.zeros((1, 1, 400), np.float32))), backend),
    )
    write_scp("vectors", "ivector", zip(names, vectors, strict=False))
    write_archive(Path("projected.ark"), zip(names, backend.project(vectors), strict=False))
    Path("plda.txt").write_text(kaldi.plda_text(backend.plda))
    shell("ivector-copy-plda plda.txt kaldi.plda")
    program = "ivector-plda-scoring --normalize-length=false kaldi.plda ark:projected.ark ark:projected.ark"
    theirs = [f"{program} trials.{job} kaldi.{job}" for job in JOBS]
    ours = [f"{step('score_vectors')} plda vectors/ivector.scp vectors/ivector.scp trials.{j} ours.{j}" for j in JOBS]

    def difference():
        found, expected = (np.loadtxt(f"{side}.0", usecols=2, max_rows=100_000) for side in ("ours", "kaldi"))
        return np.abs(found - expected).max()

    for job, share in enumerate(np.array_split(names[:1000], len(JOBS))):
        Path(f"million.{job}").write_text("".join(f"{left} {right}\n" for left in share for right in names[1000:]))
    for name, times in (("a million", 1), ("ten million", 10)):
        shell([f"cat {f'million.{job} ' * times} >trials.{job}" for job in JOBS])
        yield f"{name} PLDA trials", best(ours), lambda: best(theirs), 0, difference


ROWS = {row.__name__: row for row in (enrolment, mfcc, em_pass, extractor, windows, plda)}


def product_rate():
    """The float32 operations a second of one core's large matrix product."""
    square, times = np.ones((2000, 2000), np.float32), []
    for _ in range(5):
        began = time.perf_counter()
        square @ square
        times.append(time.perf_counter() - began)
    return 2 * 2000**3 / min(times)


def main():
    options = parser(__doc__)
    options.add_argument("kaldi", type=Path, help="the folder of Kaldi's programs")
    options.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    options.add_argument("--work", type=Path, help="keeps the prepared files for another run")
    options.add_argument("--ours-only", action="store_true", help="for tuning")
    arguments = options.parse_args()
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        options.error("run `. ./path.sh` first, so that both sides have one BLAS thread a job")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each job would compile the package anew
    os.environ["PATH"] += f":{arguments.kaldi.resolve()}"
    corpus, rate = arguments.corpus.resolve(), product_rate()
    with tempfile.TemporaryDirectory() as scratch:
        (work := arguments.work or Path(scratch)).mkdir(parents=True, exist_ok=True)
        os.chdir(work)
        if not Path("kaldi2048.dubm").exists():
            prepare(corpus)
        print(f"{len(JOBS)} cores; a float32 matrix product runs at {rate / 1e9:.0f} GFLOP/s on each\n")
        print("| work | Kaldi (s) | ours (s) | ratio | of the product's rate | difference |\n|---|---|---|---|---|---|")
        for row in arguments.rows:
            for work, ours, time_kaldi, operations, difference in ROWS[row](corpus):
                theirs = np.nan if arguments.ours_only else time_kaldi()
                share = f"{operations / ours / rate / len(JOBS):.0%}" if operations else ""
                gap = f"{difference():.1g}" if difference and not arguments.ours_only else ""
                print(f"| {work} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f} | {share} | {gap} |", flush=True)


main()
