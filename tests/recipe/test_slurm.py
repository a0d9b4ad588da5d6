"""Against a real Slurm, which the `cluster` fixture starts on loopback."""

import os
import signal
import subprocess
import sys

import pytest
from helpers import BIN, ROOT, eventually, run

from arasid import ArasidError
from arasid.recipe.engine.runner import parse_request
from arasid.recipe.engine.slurm import _in_queue, sbatch_command


def test_options_become_sbatch_flags():
    conf = ROOT / "conf/slurm.conf"
    assert sbatch_command(conf, {"mem": "4G", "pick": "all"})[-2:] == ["--mem=4G", "--cpus-per-task=1"]
    assert sbatch_command(conf, {"mem": "0", "num_threads": "3"})[-2:] == ["--ntasks=1", "--cpus-per-task=3"]
    with pytest.raises(ArasidError, match="--gpu 1"):
        sbatch_command(conf, {"gpu": "1"})


@pytest.mark.parametrize(
    ("given", "flags", "options"),
    [
        ("-V", ("--export=ALL",), {}),
        ("-p gpu -N1 -V --mem 2G", ("-p", "gpu", "-N1", "--export=ALL"), {"mem": "2G"}),
        ("-pe smp 4 -sync y -tc 2", (), {"num_threads": "4", "max_jobs_run": "2"}),
    ],
)
def test_options_with_one_dash_are_the_schedulers(given, flags, options):
    for words in (f"{given} JOB=1:3", f"JOB=1:3 {given}"):
        request = parse_request(f"{words} JOB.log echo -n a".split())
        assert (request.flags, request.options, request.numbers) == (flags, options, range(1, 4))
        assert (request.log, request.command) == ("JOB.log", "echo -n a")


def running(cluster):
    return run("squeue", "-h", "-t", "running,pending", "-o", "%i", env=cluster).stdout.split()


@pytest.mark.slow
def test_failed_cancelled_and_greedy_jobs_fail_and_name_their_logs(cluster, tmp_path):
    log = tmp_path / "my logs/job.JOB.log"
    said = run(
        "utils/slurm.py", "JOB=1:2", log, "echo", "a  JOB", ";", "test", "JOB", "=", 1, env=cluster, status=1
    ).stderr
    assert f"1 / 2 failed, log is in {tmp_path}/my logs/job.2.log" in said
    run("utils/slurm.py", "--pick", "failed", "JOB=1:2", log, "echo", "again", env=cluster)
    assert ["again" in (log.parent / f"job.{n}.log").read_text() for n in (1, 2)] == [False, True]
    greedy = [sys.executable, "-c", "import time; x = b'x' * 400_000_000; time.sleep(40)"]
    cancelled = ["scancel", "$SLURM_JOB_ID", ";", "sleep", 60]
    for command in (greedy, cancelled):
        said = run("utils/slurm.py", "--mem", "100M", tmp_path / "one.log", *command, env=cluster, status=1).stderr
        assert f"job failed, log is in {tmp_path}/one.log" in said


@pytest.mark.slow
def test_flags_reach_sbatch_and_jobs_source_path_sh(cluster, tmp_path):
    (tmp_path / "path.sh").write_text("export TOOLS=found\n")
    call = [ROOT / "utils/slurm.py", "--config", ROOT / "conf/slurm.conf", "-V"]
    job = ["a.log", "echo", "$TOOLS:$SLURM_CPUS_PER_TASK"]
    run(*call, "-p", "all", "-c", 2, *job, cwd=tmp_path, env=cluster)
    assert "\nfound:2\n" in (tmp_path / "a.log").read_text()
    assert "invalid partition" in run(*call, "-p", "gpu", *job, cwd=tmp_path, env=cluster, status=1).stderr


FILTERS = {"SQUEUE_STATES": "pending", "SQUEUE_NAMES": "other", "SCANCEL_STATE": "pending"}


@pytest.fixture
def sleepers(cluster, tmp_path):
    """Starts an array whose runner has the given action for one signal, and waits until a job runs."""

    def start(kind, action, seconds):
        command = [BIN / "python", "utils/slurm.py", "JOB=1:2", tmp_path / "JOB.log", "sleep", str(seconds)]
        env = os.environ | cluster | FILTERS
        process = subprocess.Popen(command, cwd=ROOT, env=env, preexec_fn=lambda: signal.signal(kind, action))
        eventually((tmp_path / "1.log").exists)
        return process

    return start


@pytest.mark.slow
@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_and_a_closed_terminal_cancel_the_array(cluster, sleepers, kind):
    with sleepers(kind, signal.SIG_DFL, 200) as process:
        process.send_signal(kind)
        assert process.wait(30) == 130
    eventually(lambda: not running(cluster))


@pytest.mark.slow
def test_nohup_is_obeyed(sleepers):
    with sleepers(signal.SIGHUP, signal.SIG_IGN, 2) as process:
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 0


@pytest.mark.slow
def test_the_users_filters_hide_no_job(cluster, monkeypatch, tmp_path):
    number = run("sbatch", "--parsable", "--wrap", "sleep 200", cwd=tmp_path, env=cluster).stdout.strip()
    for name, value in (cluster | FILTERS).items():
        monkeypatch.setenv(name, value)
    try:
        assert not run("squeue", "-h").stdout
        assert _in_queue([number])
    finally:
        monkeypatch.undo()
        run("scancel", number, env=cluster)
