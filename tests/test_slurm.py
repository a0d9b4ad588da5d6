"""Against a real Slurm, which the `cluster` fixture starts on loopback."""

import os
import signal
import subprocess
import sys

import pytest
from helpers import BIN, ROOT, eventually, run

from arasid import ArasidError
from arasid.recipe.engine.slurm import sbatch_command


def test_options_become_sbatch_flags():
    conf = ROOT / "conf/slurm.conf"
    assert sbatch_command(conf, {"mem": "4G", "pick": "all"})[-2:] == ["--mem=4G", "--cpus-per-task=1"]
    assert sbatch_command(conf, {"mem": "0", "num_threads": "3"})[-2:] == ["--ntasks=1", "--cpus-per-task=3"]
    with pytest.raises(ArasidError, match="--gpu 1"):
        sbatch_command(conf, {"gpu": "1"})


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
def test_ctrl_c_cancels_the_array(cluster, tmp_path):
    command = [BIN / "python", "utils/slurm.py", "JOB=1:4", tmp_path / "JOB.log", "sleep", "200"]
    with subprocess.Popen(
        command, cwd=ROOT, env=os.environ | cluster, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        eventually((tmp_path / "1.log").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    eventually(lambda: not running(cluster))
