from contextlib import suppress

import pytest
from helpers import ROOT, run
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError
from arasid.frontend.settings import FrontEnd
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.microphones import read_microphones
from arasid.recipe.report.settings import recorded_command


def test_conf_files_follow_kaldis_syntax(tmp_path):
    (tmp_path / "c").write_bytes(
        '\ufeff# head\r\n\r\n--Num_Ceps="9" # why\r\n  --use-energy\r\n--cmn = F\r\n--warp=1'.encode()
    )
    assert read_conf(tmp_path / "c", FrontEnd, "--warp=false") == FrontEnd(
        num_ceps=9, use_energy=True, cmn=False, warp=False
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("num-ceps=9", "c:1: expected --name=value"),
        ("--num-cep=9", "try --num-ceps"),
        ("--cmn=yes", "true or false"),
        ("--low-freq=1,5", "a point for decimals"),
        ("--low-freq=nan", "a number"),
        ("--high-freq=9000", "8000"),
    ],
)
def test_bad_conf_lines_name_the_cause(tmp_path, line, message):
    (tmp_path / "c").write_text(line)
    with pytest.raises(ArasidError, match=message):
        read_conf(tmp_path / "c", FrontEnd)


@given(st.sampled_from(sorted(vars(FrontEnd()))), st.text("0123456789.-e,tf #", max_size=6))
def test_any_conf_value_is_taken_or_refused_cleanly(tmp_path_factory, name, value):
    path = tmp_path_factory.getbasetemp() / "fuzz.conf"
    path.write_text(f"--{name}={value}")
    with suppress(ArasidError):
        assert read_conf(path, FrontEnd).hop_samples > 0


@pytest.mark.parametrize(
    "text",
    [
        "microphone,distance\n1,0.5\nfar,3\n",
        "microphone,distance\n1.0,0.5\nfar,3.0\n",
        "microphone,distance\n1,0.5\u00a0m\nfar,\uff13\nTotal,3.5\n",
        "\ufeffMicrophone;Distance (m)\r\n1;0,5\r\nfar;3\r\n;\r\n",
        "Our lab,,\n,,\nnote,Distance [cm],Mic\nx,50,1\n,300,far",
        'mic\tdistance\n 1 \t"0.5 m"\nfar\t300cm\n',
        'sep=,\n"microphone","distance_m"\n"1","0,5"\nfar,3.0\n',
    ],
)
def test_microphone_tables_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())
    assert read_microphones(tmp_path / "m.csv") == {"1": 0.5, "far": 3}


@pytest.mark.parametrize(
    ("row", "message"), [("1,1,5", "not 1,5"), ("1,150", "name the unit"), ("1,", "expected"), ("1,1\n1,2", "twice")]
)
def test_ambiguous_microphone_tables_are_refused(tmp_path, row, message):
    (tmp_path / "m.csv").write_text(f"microphone,distance\n{row}\n")
    with pytest.raises(ArasidError, match=message):
        read_microphones(tmp_path / "m.csv")


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "script.sh"
    path.write_text(
        f'# Does things.\nset -euo pipefail\nmy_name=x # a name\nflag=false\n. "{ROOT}/utils/parse_options.sh"\n'
        'printf "%s\\n" "$my_name" "$flag" "$@"\n'
    )
    return path


def test_shell_options_take_both_forms_and_stay_text(script, tmp_path):
    (tmp_path / "c.sh").write_bytes("\ufeffflag=true\r\nmy_name=from-file\r\n".encode())
    lines = run("bash", script, "--my-name", "$(exit 1) 'a' b", "--config", tmp_path / "c.sh", "rest of it").stdout
    assert lines.splitlines() == ["$(exit 1) 'a' b", "true", "rest of it"]
    assert run("bash", script, "--my_name=a=b").stdout == "a=b\nfalse\n"
    assert run("bash", script, "--help").stdout == "Does things.\n  --my-name x # a name\n  --flag false\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--other", "1"], "invalid"),
        (["--PATH", "1"], "invalid"),
        (["--flag", "1"], "true or false"),
        (["--my-name"], "needs a value"),
    ],
)
def test_bad_shell_options_are_refused(script, words, message):
    assert message in run("bash", script, *words, status=2).stderr


def test_the_recorded_command_keeps_what_changes_a_figure_and_no_path():
    words = ["./run.sh", "--corpus=/home/me", "--snrs=20 10", "--own-conf=/x"]
    assert recorded_command(words) == "./run.sh --corpus $CORPUS --snrs '20 10' --own-conf $OWN_CONF"


def test_the_runner_has_kaldis_call_and_logs(tmp_path):
    log = tmp_path / "my logs/job.JOB.log"
    run("utils/run.py", "--mem", "4G", "JOB=1:3", "--max-jobs-run", 2, log, "echo", "a  JOB", "|", "tr", "a", "b")
    lines = (tmp_path / "my logs/job.2.log").read_text().splitlines()
    assert (lines[0], lines[3]) == ('# echo "a  2" | tr a b', "b  2")
    assert lines[-1].startswith("# Ended (code 0)")
    said = run("utils/run.py", "JOB=1:3", log, "echo", "whyJOB", ";", "test", "JOB", "=", "1", status=1).stderr
    assert "2 / 3 failed" in said
    assert "\nwhy2\n" in said
    run("utils/run.py", "--pick", "failed", "JOB=1:3", log, "echo", "again")
    assert ["again" in path.read_text() for path in sorted(log.parent.iterdir())] == [False, True, True]
    assert "must hold JOB" in run("utils/run.py", "JOB=1:2", tmp_path / "log", "true", status=1).stderr


def test_help_lists_options_with_digits_and_installs_nothing():
    assert "\n  --an4 " in run("egs/builtin/run.sh", "--help").stdout
    assert "Usage: utils/setup_env.sh" in run("utils/setup_env.sh", "--help", env={"ARASID_ENV": ""}).stdout
