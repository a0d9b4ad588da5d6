import os
import queue
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["HF_HUB_OFFLINE"] = "1"  # so a first enrolment takes the built-in model, unless a test brings a hub
os.environ["HF_HUB_CACHE"] = f"{os.devnull}/hub"  # and never one that the user has fetched

import pytest
from helpers import READERS, SHARED, eventually, free_port, need, program, reader, run
from hypothesis import settings
from live import Mosquitto

from arasid import Home

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.register_profile("thorough", max_examples=1000, deadline=None, database=None)
settings.load_profile(os.environ.get("ARASID_FUZZ", "quick"))


@pytest.fixture(autouse=True)
def no_real_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ARASID_HOME", str(tmp_path / "default home"))


@pytest.fixture(scope="session")
def corpus():
    need((SHARED / "corpus").is_dir(), "needs the recordings in ../shared/corpus")
    return SHARED / "corpus"


@pytest.fixture(scope="session")
def family(corpus, tmp_path_factory):
    """A home of ann, bo and cy under the built-in model. Copy it before changing it."""
    home = Home(tmp_path_factory.mktemp("family") / "home")
    for name in ("ann", "bo", "cy"):
        home.enroll(name, reader(READERS[name], 0, 40))
    return home


@pytest.fixture
def home(family, tmp_path):
    return Home(shutil.copytree(family.path, tmp_path / "home"))


@pytest.fixture
def broker(start, tmp_path):
    yield (mosquitto := Mosquitto(start, tmp_path).restart())
    mosquitto.close()


@pytest.fixture
def start():
    """Starts processes that end with the test. Their lines of output are in `.lines`, and of errors in `.errors`."""
    processes = []

    def lines_of(stream):
        lines = queue.Queue()
        threading.Thread(target=lambda: [lines.put(line.decode()) for line in stream], daemon=True).start()
        return lines

    def launch(*command, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(process := subprocess.Popen(list(map(str, command)), env=os.environ | (env or {}), **pipes))
        process.lines, process.errors = lines_of(process.stdout), lines_of(process.stderr)
        return process

    yield launch
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def pulse(start, tmp_path_factory):
    """A sound server of our own, whose only microphone hears what is played to its null sink."""
    folder = tmp_path_factory.mktemp("pulse")
    environment = {
        "PULSE_SERVER": f"unix:{folder}/socket",
        "HOME": str(folder),
        "XDG_RUNTIME_DIR": str(folder),
        "XDG_CONFIG_HOME": str(folder),
    }
    modules = [
        f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
        "module-null-sink rate=48000 channels=1 norewinds=1",
    ]

    def plug_in():
        options = [
            "-n",
            "--exit-idle-time=-1",
            "--use-pid-file=no",
            "--disable-shm",
            *(f"--load={module}" for module in modules),
        ]
        server = start(program("pulseaudio"), *options, env=environment)
        for _ in range(200):
            sources = subprocess.run(
                [program("pactl"), "list", "short", "sources"], env=os.environ | environment, capture_output=True
            )
            if b"monitor" in sources.stdout:
                return server
            time.sleep(0.1)
        pytest.fail("PulseAudio did not start")

    return plug_in, environment


SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdTimeout=6
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
KillWait=2
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=all Nodes=node Default=YES
"""


@pytest.fixture(scope="session")
def cluster():
    """The environment in which sbatch reaches a one-node Slurm of our own."""
    munged, controller, node = map(program, ("munged", "slurmctld", "slurmd"))
    need(os.geteuid() == 0, "a Slurm node must run as root")
    with tempfile.TemporaryDirectory() as name:
        folder, environment = Path(name), {"SLURM_CONF": f"{name}/slurm.conf"}
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, ports=[free_port(), free_port()]))
        run(program("mungekey"), "--create", f"--keyfile={folder}/munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        daemons = [subprocess.Popen([munged, "--foreground", f"--socket={folder}/munge.socket", *files])]
        try:
            eventually((folder / "munge.socket").exists)
            daemons += [
                subprocess.Popen(c, env=os.environ | environment)
                for c in ([controller, "-D"], [node, "-D", "-N", "node"])
            ]
            eventually(
                lambda: b"idle" in subprocess.run(["sinfo"], env=os.environ | environment, capture_output=True).stdout
            )
            yield environment
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
