"""`arasid list` shows the members, the guests who were recorded for calibration, and everyone's takes."""

import json
from argparse import Namespace

from arasid.cli.output import say
from arasid.home.roster import ListedPerson, ListedTake, list_people
from arasid.home.store.folder import Store, home_folder

SUMMARIES = {
    "member": "{} s of speech",
    "guest": "known guest, {} s of speech",
    "calibration": "guest, for calibration only",
}


def _take_row(take: ListedTake) -> str:
    remarks = [take.added[:16].replace("T", " "), take.source, "for calibration" * (take.role == "calibration")]
    remarks.append(take.fault and f"NOT USED: it {take.fault}")
    return "  ".join([f"  take {take.id}", f"{int(take.speech_seconds):3} s", *filter(None, remarks)])


def _as_json(person: ListedPerson) -> str:
    head = {"name": person.name, "speech_seconds": round(person.speech_seconds, 2), "member": person.member}
    return json.dumps(head | {"id": person.id, "kind": person.kind, "takes": [vars(take) for take in person.takes]})


def run(arguments: Namespace) -> None:
    home = Store(home_folder(arguments.home))  # not `Home`, which imports every model
    people = list_people(home)
    width = max((len(person.name) for person in people), default=0)
    for person in people:
        if not arguments.json:
            summary = SUMMARIES[person.kind].format(int(person.speech_seconds))
            print(f"{person.name:{width}}  {summary}", *map(_take_row, person.takes), sep="\n")
        elif person.member or arguments.guests:
            print(_as_json(person))
    if not any(person.member for person in people):
        say(f"nobody is enrolled in {home.path}")
