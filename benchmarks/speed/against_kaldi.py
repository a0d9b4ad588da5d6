"""Times each heavy step beside Kaldi's programs, and checks that the two give the same answer.

Both sides are whole processes that read and write files, with one job for each core and one BLAS thread in each.
Kaldi works as its speaker recipes do: a job takes a whole list, and what several passes share is computed once.
"""

import os
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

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
from arasid.storage import folders
from arasid.systems.gmm import GmmSystem
from arasid.systems.model import Model
from arasid.systems.shipped import SHIPPED
from arasid.systems.vector import VectorSystem
from arasid.util.arrays import RATE, seeded
from benchmarks.common.scenes import ROOT, chapters, parser, readers
from benchmarks.common.timing import cost, product_seconds, race, seconds
from benchmarks.speed import kaldi_programs as kaldi

JOBS = range(os.cpu_count())
OURS = shlex.join([sys.executable, str(Path(__file__).with_name("our_programs.py"))])
SEGMENT, SEGMENTS = 500, 2000  # a million frames, as conf/ubm.conf takes
UBM_PASSES, EXTRACTOR_PASSES = 4, 5  # as in train_diag_ubm.sh, and in the VoxCeleb recipe's extractor
THREADED = "env -u OMP_NUM_THREADS"  # for one process that takes the cores as threads
FIRST_EXTRACTOR = (
    "gmm-global-to-fgmm kaldi512.dubm full",
    "ivector-extractor-init --ivector-dim=400 --use-weights=false full 0.ie",
)
POSTERIORS = [kaldi.posteriors("kaldi512.dubm", f"ark:feats.{job}.ark") for job in JOBS]
STATISTICS_WORK, PRODUCTS_WORK = 2 * SEGMENT * 512 * 79, 2 * 512 * (400 * 401 // 2 + 39 * 400)  # for each segment
AS_STORED = FrontEnd(num_mel_bins=39, num_ceps=39, delta_order=0, cmn=False, warp=False)


def step(name):
    return shlex.quote(str(ROOT / "steps" / f"{name}.sh"))


def shell(*phases, before="true"):
    """Wall-clock seconds. Each phase is a command, or a list of commands that share the cores."""
    one = partial(cost, "bash", "-o", "pipefail", "-c")
    one(before)
    with ThreadPoolExecutor(len(JOBS)) as pool:
        each = ([phase] if isinstance(phase, str) else phase for phase in phases)
        return seconds(lambda: [list(pool.map(one, commands)) for commands in each])


def side(*phases, before="true", passes=1):
    return lambda: shell(*phases, before=before) / passes


def write_scp(folder, name, entries):
    ark = Path(folder, f"{name}.ark").absolute()
    write_table(ark.with_suffix(".scp"), {key: f"{ark}:{at}" for key, at in write_archive(ark, entries).items()})


def write_gmm(name, weights, means, variances):
    Path(name).write_text(kaldi.gmm_text(weights, means, variances))
    return f"gmm-global-copy {name} {name}.dubm"


def prepare(corpus):
    """An hour of WAV files, a million frames as a data directory and as each job's share, and two UBMs."""
    files, parts, heard, waves = iter(audio_files(corpus / "LibriSpeech")), [], 0, {}
    Path("wav").mkdir(exist_ok=True)
    while sum(map(len, parts)) < SEGMENT * SEGMENTS:
        samples = read_audio(next(files))
        parts.append(model_frames(extract(samples, FrontEnd()), FrontEnd()))
        if heard < 3600:
            heard, name = heard + len(samples) / RATE, f"u{len(parts):04d}"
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
        folders.save(Path(f"gmm{size}"), ubm)
        folders.save(Path(f"ubm{size}"), GmmSystem(AS_STORED, ubm))
        shell(write_gmm(f"kaldi{size}", ubm.weights, ubm.means, ubm.variances))


def enrolment(corpus):
    paper = folders.load(SHIPPED / "paper", Model)
    Path("take.wav").write_bytes(encode_audio(np.concatenate(chapters(readers(corpus)[0][0]))[: 120 * RATE]))
    sources = {"copy00": "take.wav"}
    for wet in wet_paths(paper.bank, RATE):
        for mix in paper.bank.mixes:
            name = f"copy{len(sources):02d}"
            Path(f"{name}.wav").write_bytes(encode_audio(mix * wet + (1 - mix) * np.eye(1, len(wet))[0]))
            sources[name] = f"wav-reverberate --impulse-response={name}.wav take.wav - |"
    for job in JOBS:
        write_table(Path(f"copies.{job}.scp"), dict(list(sources.items())[job :: len(JOBS)]))
    ubm = paper.system.ubm
    shell(write_gmm("paper", ubm.weights, ubm.means, ubm.variances))
    features = "{} scp:copies.{job}.scp ark:- | {} ark,scp:copies.{job}.ark,made.{job}.scp"
    model, own = "paper.dubm", [(f"{name}.acc", f"'scp:grep -h {name} made.*.scp |'") for name in sources]
    theirs = side(
        [features.format(kaldi.MFCC, kaldi.DELTAS_AND_CMN, job=job) for job in JOBS],
        [
            f"{kaldi.selection(model, feats)} | {kaldi.accumulation(model, feats, '-', sums, 'mw')}"
            for sums, feats in own
        ],
    )
    ours = side(f"{THREADED} arasid enroll a take.wav --preset paper --home home", before="rm -rf home")
    yield "enrol 2 minutes as 81 models", ours, theirs, 0, None


def mfcc(corpus):
    ours = side([f"{OURS} mfcc wav.{job}.scp ours.{job}.ark" for job in JOBS])
    theirs = [f"{kaldi.MFCC} scp:wav.{job}.scp ark:- | {kaldi.DELTAS_AND_CMN} ark:kaldi.{job}.ark" for job in JOBS]

    def difference():
        """Of the static cepstra about their mean, where Kaldi's sliding window spans the whole utterance."""
        pairs = zip(*(read_archive(Path(f"{who}.0.ark"), 2) for who in ("ours", "kaldi")), strict=True)
        return max(np.abs(a - b)[:, : KALDI_MFCC.num_ceps].max() for (_, a), (_, b) in pairs if len(a) <= 600)

    yield "MFCC, deltas and CMN for an hour", ours, side(theirs), 0, difference


def em_pass(corpus):
    def difference():
        """Of each Gaussian's weight after the last pass, summed."""
        shell("gmm-global-copy --binary=false new.dubm new")
        weights = np.array(Path("new").read_text().split("<WEIGHTS>")[1].split("]")[0].split()[1:], float)
        return np.abs(weights - np.load("weights.npy")).sum()

    for size in (512, 2048):
        shards, sums = (" ".join(name.format(job) for job in JOBS) for name in ("feats.{}.npy", "{}.acc"))
        one_pass = (
            [kaldi.accumulation("new.dubm", f"ark:feats.{job}.ark", f"top.{job}", f"{job}.acc") for job in JOBS],
            f"gmm-global-est --remove-low-count-gaussians=false new.dubm 'gmm-global-sum-accs - {sums} |' new.dubm",
        )
        selection = [kaldi.selection("new.dubm", f"ark:feats.{job}.ark", to=f"top.{job}") for job in JOBS]
        yield (
            f"an EM pass over a million frames, {size} Gaussians",
            side(f"{THREADED} {OURS} em gmm{size} {UBM_PASSES} weights.npy {shards}", passes=UBM_PASSES),
            side(selection, *one_pass * UBM_PASSES, before=f"cp kaldi{size}.dubm new.dubm", passes=UBM_PASSES),
            2 * SEGMENT * SEGMENTS * size * 79,
            difference,
        )


def training(passes):
    options = f"--config {shlex.quote(str(ROOT / 'conf/ivector.conf'))} --opts --num-iters={passes}"
    return f"{step('train_extractor')} --nj {len(JOBS)} {options} ubm512 data extractor"


def extractor(corpus):
    shell(*FIRST_EXTRACTOR)
    gather = "ivector-extractor-acc-stats --update-variances=false --compute-auxf=false new.ie"
    one_pass = (
        [f"{gather} ark:feats.{job}.ark ark,s,cs:post.{job} {job}.stats" for job in JOBS],
        f"ivector-extractor-sum-accs {' '.join(f'{job}.stats' for job in JOBS)} - |"
        f"ivector-extractor-est --num-threads={len(JOBS)} new.ie - new.ie",
    )
    stored = [f"{POSTERIORS[job]} ark:post.{job}" for job in JOBS]
    yield (
        "an extractor pass over 2000 segments, 512 x 400",
        side(training(EXTRACTOR_PASSES), before="rm -rf extractor", passes=EXTRACTOR_PASSES),
        side(stored, *one_pass * EXTRACTOR_PASSES, before="cp 0.ie new.ie", passes=EXTRACTOR_PASSES),
        SEGMENTS * (STATISTICS_WORK / EXTRACTOR_PASSES + 2 * PRODUCTS_WORK + 400**3),
        None,
    )


def extraction(corpus):
    shell(*FIRST_EXTRACTOR, training(1))
    program = "ivector-extract --compute-objf-change=false 0.ie"
    yield (
        "extraction of those",
        side(f"{step('extract_ivectors')} --nj {len(JOBS)} extractor data ivectors", before="rm -rf ivectors"),
        side([f"{POSTERIORS[j]} ark:- | {program} ark:feats.{j}.ark ark,s,cs:- ark:{j}.vectors" for j in JOBS]),
        SEGMENTS * (STATISTICS_WORK + PRODUCTS_WORK + 400**3 // 3),
        None,
    )


def plda(corpus):
    """Synthetic i-vectors, since the time depends on their number and size alone."""
    rng, speakers = seeded("plda"), np.repeat(np.arange(500), 8)
    vectors = (rng.standard_normal((500, 400))[speakers] + 2 * rng.standard_normal((4000, 400))).astype(np.float32)
    backend, names = LdaPlda.train(vectors, speakers, PldaSettings()), [f"v{n:04d}" for n in range(2000)]
    ubm = folders.load(Path("ubm512"), GmmSystem).ubm
    folders.save(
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
        found, expected = (np.loadtxt(f"{who}.0", usecols=2, max_rows=100_000) for who in ("ours", "kaldi"))
        return np.abs(found - expected).max()

    for job, share in enumerate(np.array_split(names[:1000], len(JOBS))):
        Path(f"million.{job}").write_text("".join(f"{left} {right}\n" for left in share for right in names[1000:]))
    for name, times in (("a million", 1), ("ten million", 10)):
        shell([f"cat {f'million.{job} ' * times} >trials.{job}" for job in JOBS])
        yield f"{name} PLDA trials", side(ours), side(theirs), 0, difference


ROWS = {row.__name__: row for row in (enrolment, mfcc, em_pass, extractor, extraction, plda)}


def main():
    options = parser(__doc__)
    options.add_argument("kaldi", type=Path, help="the folder of Kaldi's programs")
    options.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    options.add_argument("--work", type=Path, help="keeps the prepared files for another run")
    options.add_argument("--ours-only", action="store_true", help="for tuning")
    arguments = options.parse_args()
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        options.error("run `. ./path.sh` first, so that both sides have one BLAS thread a job")
    os.environ["PATH"] += f":{arguments.kaldi.resolve()}"
    corpus, rate = arguments.corpus.resolve(), 2e9 / product_seconds()
    with tempfile.TemporaryDirectory() as scratch:
        (work := arguments.work or Path(scratch)).mkdir(parents=True, exist_ok=True)
        os.chdir(work)
        if not Path("kaldi2048.dubm").exists():
            prepare(corpus)
        print(f"{len(JOBS)} cores; a float32 matrix product runs at {rate / 1e9:.0f} GFLOP/s on each\n")
        print(f"| work | Kaldi (s) | ours (s) | ratio | runs | of the product's rate | difference |\n|{'---|' * 7}")
        for row in arguments.rows:
            for work, our_side, kaldi_side, operations, difference in ROWS[row](corpus):
                theirs, ours, runs = race(float if arguments.ours_only else kaldi_side, our_side)
                share = f"{operations / ours / rate / len(JOBS):.0%}" if operations else ""
                gap = f"{difference():.1g}" if difference and not arguments.ours_only else ""
                times = f"{theirs:.2f} | {ours:.2f} | {theirs / ours:.1f} | {runs}"
                print(f"| {work} | {times} | {share} | {gap} |", flush=True)


main()
