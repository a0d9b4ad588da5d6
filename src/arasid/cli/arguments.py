"""The `arasid` command's options. Imports nothing heavy, so that --help is instant."""

import argparse
from pathlib import Path


class _Once(argparse.Action):
    """For an input, of which argparse would silently keep the last."""

    def __call__(
        self, parser: argparse.ArgumentParser, given: argparse.Namespace, value: object, option: str | None = None
    ) -> None:
        if getattr(given, self.dest) is not None:
            parser.error(f"{option} takes one file, and was given twice")
        setattr(given, self.dest, value)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="arasid", description="Tells who is speaking from across a room.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(
        name: str, summary: str, *, home: bool = True, decides: str = "", chooses: bool = False
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary)
        if home:
            own.add_argument(
                "--home", metavar="DIR", help="the household's folder ($ARASID_HOME, else your data folder)"
            )
        if decides:
            own.add_argument(
                "--guest-rate", type=float, metavar="SHARE", help=f"how often a guest may be named ({decides})"
            )
        if chooses:
            own.add_argument(
                "--preset",
                choices=["builtin", "paper", "neural"],
                help="neural (CAM++, fetched once), unless the home has another",
            )
            own.add_argument("--model", metavar="DIR_OR_HUB_NAME", help="a recipe's exp/model, or a pretrained network")
        return own

    enroll = command("enroll", "add a person, or more recordings of one", chooses=True)
    enroll.add_argument("name")
    enroll.add_argument("files", nargs="*", metavar="FILE", help="close recordings; a minute in all is good")
    enroll.add_argument(
        "--voice",
        type=int,
        action="append",
        metavar="N",
        help="take this voice of `arasid voices FILE`; may be repeated",
    )
    enroll.add_argument(
        "--labels", type=Path, action=_Once, help="take NAME's spans in these Audacity labels or this RTTM"
    )
    enroll.add_argument("--replace", action="store_true", help="erase this person's earlier recordings")
    enroll.add_argument(
        "--force", action="store_true", help="insist, though the voice, the name or the labels seem to be another's"
    )
    enroll.add_argument("--record", action="store_true", help="record from a microphone now")
    enroll.add_argument("--device", help="the microphone's name or number")
    enroll.add_argument("--seconds", type=float, default=40, help="of speech to record (40)")

    voices = command("voices", "list the voices in a recording; needs no members", chooses=True)
    voices.add_argument("file")
    voices.add_argument("--samples", type=Path, metavar="DIR", help="write a few seconds of each here, to listen to")
    voices.add_argument("--rttm", action="store_true", help="print each voice's turns, as NIST's RTTM")

    identify = command("identify", "say who spoke when", decides="0.03")
    identify.add_argument("files", nargs="+", metavar="FILE")
    identify.add_argument("--whole", action="store_true", help="one answer a file")
    identify.add_argument("--plot", type=Path, metavar="IMAGE", help="draw a timeline (.png, .svg or .pdf)")
    formats = identify.add_mutually_exclusive_group()
    for name, meaning in (
        ("json", "one JSON object a line"),
        ("csv", "a table for spreadsheets"),
        ("rttm", "NIST's RTTM"),
        ("labels", "Audacity's labels, to correct and hand to enroll or calibrate"),
    ):
        formats.add_argument(f"--{name}", action="store_true", help=meaning)
    formats.add_argument(
        "--transcript", type=Path, action=_Once, metavar="T", help="Whisper's JSON, SRT or WebVTT again, with names"
    )

    for own in (enroll, voices, identify):
        own.add_argument("--speakers", type=int, metavar="N", help="how many people talk in the file, if you know")

    report = command("report", "add up talk time and turns")
    report.add_argument("files", nargs="+", metavar="FILE", help="answers (JSON or CSV), event logs or labels")
    report.add_argument("--by", choices=["file", "day", "hour"], default="file", help="days and hours need event logs")
    report.add_argument("--timezone", metavar="ZONE", help="such as Europe/Berlin (that of the events' own times)")
    report.add_argument("--csv", action="store_true", help="a table for spreadsheets")
    report.add_argument("--plot", type=Path, metavar="IMAGE", help="draw the talk time (.png, .svg or .pdf)")

    verify = command(
        "verify", "is this NAME? Exits 0 for yes, 1 for no, 2 for bad input, 3 for nothing to judge", decides="0.03"
    )
    verify.add_argument("name")
    verify.add_argument("file")

    listen = command("listen", "name speakers live", decides="0.03, less with many strangers")
    listen.set_defaults(csv=False, rttm=False, labels=False)
    listen.add_argument("pipe", nargs="?", choices=["-"], help="read WAV or raw samples from standard input")
    listen.add_argument("--device", help="the microphone's name or number, or - for standard input")
    listen.add_argument("--list-devices", action="store_true", help="list the microphones")
    listen.add_argument("--channels", type=int, default=1, help="to capture (1)")
    listen.add_argument("--rate", type=int, metavar="HZ", help="the device's own, or 16000 on standard input")
    listen.add_argument("--format", choices=["s16le", "s32le", "f32le"], default="s16le", help="of raw samples (s16le)")
    listen.add_argument("--window", type=float, metavar="SECONDS", help="answer for fixed windows, not utterances")
    logs = listen.add_mutually_exclusive_group()
    logs.add_argument("--log", type=Path, metavar="FILE", help="where events are appended (events.jsonl in the home)")
    logs.add_argument("--no-log", action="store_true", help="keep no log of events")

    serve = command("serve", "answer over HTTP, and tell a voice assistant who is speaking", decides="0.03")
    serve.add_argument("--host", default="127.0.0.1", help="for HTTP; any but loopback needs $ARASID_TOKEN (127.0.0.1)")
    serve.add_argument("--port", type=int, default=8750, help="for HTTP (8750)")
    serve.add_argument("--wyoming", metavar="URI", help="tcp://HOST:PORT to take commands on, with no authentication")
    serve.add_argument("--stt", metavar="URI", help="tcp://HOST:PORT of the speech-to-text server")
    serve.add_argument("--name-in-text", action="store_true", help="start each transcript with [NAME]")
    serve.add_argument("--members-only", action="store_true", help="blank what guests and the television say")
    for own in (listen, serve):
        own.add_argument(
            "--mqtt", metavar="URL", help="mqtt[s]://[user@]host[:port][/topic]; password in $ARASID_MQTT_PASSWORD"
        )

    for own in (identify, listen, report):
        own.add_argument("--per-channel", action="store_true", help="channels are separate rooms, not one scene")
    listing = command("list", "list the members, the calibration guests and their takes")
    listing.add_argument("--guests", action="store_true", help="with --json, give calibration guests lines too")
    remove = command("remove", "erase a person's recordings and models")
    remove.add_argument("name")
    remove.add_argument("--take", metavar="ID", help="erase just this recording; `arasid list` shows the ids")
    remove.add_argument("--logs", action="store_true", help="also erase the person from the home's event logs")
    remove.add_argument(
        "--log", type=Path, action="append", default=[], metavar="FILE", help="as --logs, and from this log elsewhere"
    )
    check = command("check", "verify a home's recordings. Exits 0 if it is in order, and 2 if not")
    check.add_argument("--repair", action="store_true", help="rebuild its list from them; deletes nothing")
    calibrate = command("calibrate", "tune a home on labelled recordings from its real room", decides="0.03")
    calibrate.add_argument(
        "folder", nargs="?", metavar="DIR", help="has a folder for each talker, or recordings with labels"
    )
    calibrate.add_argument("--reset", action="store_true", help="erase the calibration and its recordings")
    command("convert", "rebuild a home with another preset or model", chooses=True)
    room = command("room", "estimate the reverberation time from speech", home=False)
    room.add_argument("file")
    for own in (voices, verify, listen, listing, room):
        own.add_argument("--json", action="store_true", help="one JSON object a line")
    return parser
