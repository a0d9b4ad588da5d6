"""Talk time and turns, from answers, labels and event logs whose right figures are known."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from helpers import run
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError, Home
from arasid.formats import labels
from arasid.study.report import report as report_for
from arasid.study.talk import GUESTS, UNNAMED

BERLIN = ZoneInfo("Europe/Berlin")
HOUR = 3600
# Ann's first turn comes in two parts, with a word from Bo in the middle of it.
DINNER = [
    (0, 5, "Ann"),
    (2, 3, "Bo"),
    (5, 8, "Ann"),
    (8.5, 10.5, "guest-3"),
    (11, 12, "guest-4"),
    (12, 16, "Bo"),
    (16.5, 17, "undecided"),
    (60, 62, "Ann"),
]
DINNER_ROWS = {
    "Ann": (10, 2, {}),
    "Bo": (5, 2, {"Ann": 1, GUESTS: 1}),
    GUESTS: (3, 2, {"Ann": 1, GUESTS: 1}),
    UNNAMED: (0.5, 1, {"Bo": 1}),
}


def answer(start, end, label, **more):
    guest, named = label.startswith("guest-"), label[0].isupper() or label[0] == "="
    decision = "speaker" if named else "unknown" if guest else label
    place = {"file": "dinner.wav", "channel": 0, "start": start, "end": end, "decision": decision}
    scores = {} if label == "no_speech" else {"Ann": 1.5, "Bo": -2.0}
    return (
        place
        | {"speaker": label if named else None, "voice": int(label[6:]) if guest else None, "scores": scores}
        | more
    )


def stamp(began, seconds, zone=BERLIN):
    return (datetime.fromisoformat(began).astimezone(UTC) + timedelta(seconds=seconds)).astimezone(zone).isoformat()


def events(began, *turns, zone=BERLIN):
    """One run of `listen`."""
    return [answer(*turn, time=stamp(began, turn[0], zone)) for turn in turns]


def lines(objects):
    return "".join(json.dumps(own) + "\n" for own in objects)


def saved(path, text):
    data = (text if isinstance(text, str) else lines(text)).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def cover(log, began, *spans):
    rows = ({"from": stamp(began, a), "to": stamp(began, b), "channels": 1, "dead": dead} for a, b, dead in spans)
    saved(log.with_name(log.name + ".coverage"), rows)


def rows(period):
    return {who: (pytest.approx(talk.seconds), talk.turns, dict(talk.after)) for who, talk in period.talk.items()}


def hours_and_seconds(report, who="Ann"):
    return {
        p.label: (round(p.not_listening / HOUR, 3), p.talk[who].seconds if p.talk else None) for p in report.periods
    }


FORMATS = {
    "json lines": lines(answer(*turn) for turn in DINNER),
    "json list": json.dumps([answer(*turn) for turn in DINNER], indent=1),
    "csv": "file,channel,start,end,decision,speaker,voice,score Ann\n"
    + "".join(
        "dinner.wav,0,{start},{end},{decision},{speaker},{voice},1\n".format(**answer(*turn)).replace("None", "")
        for turn in DINNER
    ),
    "audacity": "".join(f"{a}\t{b}\t{name.upper() if a > 10 else name}\n" for a, b, name in DINNER),
    "rttm": "".join(f"SPEAKER dinner 1 {a} {b - a} <NA> <NA> {name} <NA> <NA>\n" for a, b, name in DINNER),
    "events": lines(events("2026-05-01T18:14:55+02:00", *DINNER)),
}
CSV_HEADER = FORMATS["csv"].partition("\n")[0]
NOON = "2026-05-01T12:00:00+02:00"


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n\r\n").rstrip()])
def test_every_format_gives_the_same_talk_time_turns_and_order(tmp_path, kind, save):
    (period,) = Home().report(saved(tmp_path / "dinner", save(FORMATS[kind]))).periods
    assert rows(period) == DINNER_ROWS
    assert (period.talk["Ann"].mean_turn, period.share("Bo")) == (5, 5 / 18.5)


@pytest.mark.parametrize(
    "text",
    [
        FORMATS["csv"]
        .replace("16,speaker,Bo", "16,speaker,bo ")
        .replace(",Ann,", ",ANN,", 2)
        .replace("unknown", "Unknown"),
        "\n".join("; ".join(line.split(",")[::-1]) for line in FORMATS["csv"].replace("start", "Start").splitlines()),
        FORMATS["events"].replace('"speaker": "Ann"', '"speaker": "ann"', 2),
        *(case(CSV_HEADER) + FORMATS["csv"].removeprefix(CSV_HEADER) for case in (str.upper, str.lower, str.title)),
        'sep=,\n"Dinner, week 2",,\n\n' + FORMATS["csv"],
        FORMATS["csv"].replace("unknown,,3", "speaker,Guest-3,").replace("undecided,", "speaker,Undecided"),
    ],
)
def test_answers_mended_by_hand_give_the_same_figures(tmp_path, text):
    (period,) = Home().report(saved(tmp_path / "dinner", text)).periods
    assert rows(period) == DINNER_ROWS


@pytest.mark.parametrize(
    ("began", "day", "hours"),
    [("2026-03-28T23:59:58+01:00", "2026-03-29", 23), ("2026-10-24T23:59:58+02:00", "2026-10-25", 25)],
)
def test_days_are_local_across_clock_changes(tmp_path, began, day, hours):
    """A turn lies over each of the day's midnights."""
    turns = [(0, 5, "Ann"), (5, 10, "no_speech"), (hours * HOUR + 1, hours * HOUR + 6, "Ann")]
    log, in_utc = saved(tmp_path / "a", events(began, *turns)), saved(tmp_path / "b", events(began, *turns, zone=UTC))
    for file, options in ((log, {}), (in_utc, {"timezone": "Europe/Berlin"})):
        days = hours_and_seconds(Home().report(file, by="day", **options))
        assert list(days.values()) == [(23.999, 2), (0, 3 + 1), (23.999, 4)]
        assert list(days)[1] == day
        by_hour = hours_and_seconds(Home().report(file, by="hour", **options))
        assert sum(label.startswith(day) for label in by_hour) == hours
        assert sum(seconds for _, seconds in by_hour.values()) == 10


def test_a_dead_microphone_is_not_a_silent_resident(tmp_path):
    began, day = "2026-05-01T00:00:00+02:00", 24 * HOUR
    log = saved(tmp_path / "events.jsonl", events(began, (0, 5, "no_speech"), (7 * HOUR, 7 * HOUR + 9, "Bo")))
    cover(log, began, (0, 6 * HOUR, [0]), (6 * HOUR, 2 * day, []), (3 * day, 3.5 * day, [0]))
    report = Home().report(log, log.with_name("events.jsonl.coverage"), by="day")
    expected = {"2026-05-01": (6, 0), "2026-05-02": (0, 0), "2026-05-03": (24, None), "2026-05-04": (24, None)}
    assert (hours_and_seconds(report), report.warnings) == (expected, ())


def test_without_coverage_the_audio_clock_tells_silence_from_a_stop(tmp_path):
    first = events("2026-05-01T00:00:00+02:00", (0, 5, "no_speech"), (6 * HOUR - 5, 6 * HOUR, "Ann"))
    second = events("2026-05-01T20:00:00+02:00", (0, 5, "no_speech"), (HOUR - 5, HOUR, "Ann"))
    report = Home().report(saved(tmp_path / "events.jsonl", first + second), by="day")
    assert hours_and_seconds(report) == {"2026-05-01": (17, 10)}
    assert "events.jsonl.coverage is missing" in report.warnings[0]
    assert hours_and_seconds(Home().report(tmp_path / "events.jsonl")) == {str(tmp_path / "events.jsonl"): (14, 10)}


@pytest.mark.parametrize("rotated", ["events.jsonl.2.gz", "events.1.jsonl", "events-20260501.jsonl.gz"])
def test_rotated_logs_join_and_coverage_does_not_speak_for_events_that_were_left_out(tmp_path, rotated):
    began = "2026-05-01T00:00:00+02:00"
    old = saved(tmp_path / rotated, events(began, (0, 5, "Ann")))
    log = saved(tmp_path / "events.jsonl", events(began, (30 * HOUR, 30 * HOUR + 7, "Ann")))
    cover(log, began, (0, 48 * HOUR, []))
    assert hours_and_seconds(Home().report(log, old, log, by="day")) == {"2026-05-01": (0, 5), "2026-05-02": (0, 7)}
    assert hours_and_seconds(Home().report(log, by="day")) == {"2026-05-02": (6, 7)}


def test_a_clock_that_was_never_set_does_not_fill_in_decades(tmp_path):
    both = events("1970-01-02T12:00:00+01:00", (0, 5, "Ann")) + events("2026-05-01T12:00:00+02:00", (0, 7, "Ann"))
    days = hours_and_seconds(Home().report(saved(tmp_path / "log", both), by="day"))
    assert (days["1970-01-02"][1], days["2026-05-01"][1]) == (5, 7)
    assert len(days) < 8


def test_channels_can_be_separate_rooms(tmp_path):
    both = [own | {"channel": n} for n, own in enumerate(events("2026-05-01T12:00+02:00", (0, 5, "Ann"), (5, 7, "Bo")))]
    periods = Home().report(saved(tmp_path / "log", both), by="day", per_channel=True).periods
    assert {p.label: rows(p)["Bo"] for p in periods} == {
        "2026-05-01, channel 0": (0, 0, {}),
        "2026-05-01, channel 1": (2, 1, {}),
    }


def test_torn_lines_are_left_out_and_named(tmp_path):
    whole = FORMATS["events"].splitlines(keepends=True)
    (tmp_path / "log").write_bytes("".join([*whole[:2], whole[2][:40] + "\n", *whole[2:], '{"file": "é']).encode()[:-1])
    report = Home().report(tmp_path / "log")
    assert rows(report.periods[0]) == DINNER_ROWS
    assert "left out line 3, 10" in report.warnings[0]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (FORMATS["audacity"], {"by": "day"}, "has no clock times"),
        (FORMATS["events"], {"by": "day", "timezone": "Berlin"}, "not a time zone"),
        (FORMATS["events"] + FORMATS["json lines"], {}, "mixes"),
        ([answer(0, 1, "Ann"), answer("1,5", 2, "Ann")], {}, r"log:2 is not an answer: .*\$.start"),
        ([answer(3, 1, "Ann")], {}, "log:1: it ends before it starts"),
        ([answer(0, 1, "Ann", time="2026-05-01T12:00:00")], {}, "log:1 is not an answer: .* timezone"),
        ([answer(0, 1, "Ann", time="9999-12-31T23:59:59Z")], {"by": "day"}, "log:1: .* 9999"),
        (FORMATS["csv"].replace("unknown,", "unknown,Bo", 1), {}, "log:5: it is Bo and unknown; make the decision"),
        ("Dinner\n" + FORMATS["csv"].replace("Bo", "Bo\0"), {}, "log:4 holds a NUL"),
        (FORMATS["csv"] + "dinner.wav,0,7", {}, "log:10: cells do not match"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, text, options, cause):
    with pytest.raises(ArasidError, match=cause):
        Home().report(saved(tmp_path / "log", text), **options)


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(1, 1000), st.sampled_from(["Ann", "Bo"])), min_size=1))
def test_the_hours_add_up_to_what_a_grid_of_seconds_gives(tmp_path_factory, drawn):
    starts = np.cumsum([gap for gap, _, _ in drawn]).tolist()
    turns = [(start, start + length, name) for start, (_, length, name) in zip(starts, drawn, strict=True)]
    grid = np.zeros((max(end for _, end, _ in turns) // HOUR + 1) * HOUR)
    for start, end, name in turns:
        grid[start:end] += name == "Ann"
    log = saved(tmp_path_factory.getbasetemp() / "log", events("2026-10-25T00:00:00+02:00", *turns))
    said = [seconds for _, seconds in hours_and_seconds(Home().report(log, by="hour")).values() if seconds]
    assert said == [seconds for seconds in (grid > 0).reshape(-1, HOUR).sum(axis=1).tolist() if seconds]


def test_the_command_prints_a_table_or_csv_and_draws(tmp_path):
    log = saved(tmp_path / "log", events("2026-05-01T12:00+02:00", (0, 90, "=$x^$"), (91, 121, "guest-2")))
    table = run("arasid", "report", log, "--by", "day", "--plot", tmp_path / "talk.svg").stdout
    assert "=$x^$ 0:01:30.0 75% 1 90.0 s 0 Ann 0:00:00.0 0% 0 - 0" in " ".join(table.split())
    assert "(not listening) 23:57:59.0" in " ".join(table.split())
    assert "<!-- =$x^$ -->" in (tmp_path / "talk.svg").read_text()
    cells = list(csv.DictReader(io.StringIO(run("arasid", "report", log, "--by", "hour", "--csv").stdout)))
    assert [(row["kind"], row["speaker"], row["seconds"], row["after =$x^$"]) for row in cells] == [
        ("member", "'=$x^$", "90.0", "0"),
        ("member", "Ann", "0.0", "0"),
        ("member", "Bo", "0.0", "0"),
        ("guests", "", "30.0", "1"),
        ("unnamed", "", "0.0", "0"),
        ("not_listening", "", "3479.0", ""),
    ]


def seconds(period):
    return {who: round(talk.seconds, 3) for who, talk in period.talk.items() if talk.seconds}


@pytest.mark.parametrize("by", ["file", "day", "hour"])
def test_what_two_microphones_heard_is_counted_once(tmp_path, by):
    """The second is a little late, numbers the guest otherwise, misses Bo's name, and alone hears the end."""
    near = events(NOON, (0, 900, "Ann"), (900, 1800, "guest-2"), (1800, 2700, "Bo"), (2700, 3000, "undecided"))
    turns = (0.25, 900, "Ann"), (900.25, 1800, "guest-5"), (1800, 2700.25, "guest-6"), (2700, 3500, "Ann")
    first, second = saved(tmp_path / "a.jsonl", near), saved(tmp_path / "b.jsonl", events(NOON, *turns))
    for logs in ((first, second), (second, first), (saved(tmp_path / "both", first.read_text() + second.read_text()),)):
        total = Home().report(*logs, by=by).total
        assert seconds(total) == {"Ann": 1700, "Bo": 900, GUESTS: 900}
        assert [talk.turns for talk in total.talk.values()] == [2, 1, 1, 0]
        assert total.not_listening == {"file": 0, "day": 24 * HOUR - 3500, "hour": 100}[by]
    assert "Ann 0:28:20.0" in " ".join(run("arasid", "report", first, second, "--by", by).stdout.split())


def test_separate_channels_and_devices_stay_apart_where_logs_overlap(tmp_path):
    both = [own | {"channel": n} for n in (0, 1) for own in events(NOON, (0, 5 + n, "guest-1"))]
    periods = Home().report(*(saved(tmp_path / name, both) for name in "ab"), by="day", per_channel=True).periods
    assert list(map(seconds, periods)) == [{GUESTS: 5}, {GUESTS: 6}]
    devices = [own | {"file": f"device {n}"} for n in (1, 2) for own in events(NOON, (n, 9, f"guest-{n}"))]
    assert seconds(Home().report(saved(tmp_path / "one log", devices)).total) == {GUESTS: 8}


@given(
    st.lists(
        st.tuples(st.integers(0, 400), st.integers(1, 300), st.sampled_from(["Ann", "Bo", "guest-1", "undecided"])),
        min_size=1,
    ),
    st.integers(0, 9),
)
def test_a_backup_beside_its_log_changes_no_figure(tmp_path_factory, drawn, count):
    starts, folder = np.cumsum([gap + 1 for gap, _, _ in drawn]).tolist(), tmp_path_factory.getbasetemp()
    whole = events(NOON, *((start, start + length, who) for start, (_, length, who) in zip(starts, drawn, strict=True)))
    log, backup = saved(folder / "log", whole), saved(folder / "backup", whole[: count + 1])
    alone, together = (Home().report(*logs, by="hour").periods for logs in ([log], [backup, log]))
    assert list(map(seconds, together)) == list(map(seconds, alone))


def test_a_log_that_holds_itself_many_times_is_counted_once(tmp_path):
    log = saved(tmp_path / "log", events(NOON, (0, 5, "Ann"), (500, 503, "guest-1")) * 40)
    assert seconds(Home().report(log).total) == {"Ann": 5, GUESTS: 3}


def test_a_member_may_be_called_unknown(tmp_path):
    path = saved(tmp_path / "dinner.txt", "0\t5\tUnknown\n5\t7\tunknown\n7\t8\tOverlap\n")
    assert seconds(report_for([path], ["Unknown"], "file", per_channel=False).total) == {
        "Unknown": 5,
        GUESTS: 2,
        UNNAMED: 1,
    }
    assert seconds(Home().report(path).total) == {GUESTS: 7, UNNAMED: 1}


def test_work_and_output_grow_in_step_with_the_number_of_names(tmp_path, monkeypatch):
    path = saved(tmp_path / "many.txt", "".join(f"{n}\t{n + 1}\tname {n}\n" for n in range(1000)))
    fold, folds = labels.folded, []
    monkeypatch.setattr(labels, "folded", lambda name: folds.append(name) or fold(name))
    assert len(seconds(Home().report(path).periods[0])) == 1000
    assert len(folds) < 5000
    printed = run("arasid", "report", path, "--csv", "--plot", tmp_path / "talk.svg").stdout
    header, *cells = csv.reader(io.StringIO(printed))
    assert (len(cells), len(header), header[-1]) == (1002, 30, "after (others)")
    assert sum(int(count) for row in cells for count in row[7:]) == 999
    assert len(run("arasid", "report", path).stdout) < 500_000
