"""What confirmed commands are worth: 1.5 s commands in one room, before and after up to ten a person are handed back.

Each home has four members, two visitors who come again, and four strangers.

right, wrong                    members' commands that get their own name, and another's
visitor_named, stranger_named   those people's commands that get a member's name

Each is a percentage, for before / after.
"""

from functools import partial

from benchmarks.common.conditions import RATE, SPEECH, build_set, save, sound_files, subfolders, talkers
from benchmarks.common.frames import in_frames, speech_frames
from benchmarks.common.judging import Command, Naming, add_selection, enrolled, parsers, report_conditions, side_by_side

HOMES, MOST_COMMANDS = 4, 10
COMMAND, ENROLMENT = 3 * RATE // 2, 40 * RATE
TEST_SECONDS = 600  # all that a person has, so that the last commands are from other sessions than the first
ROLES = ["member"] * 4 + ["visitor"] * 2 + ["stranger"] * 4


def commands_of(talker):
    """The first commands, which teach, and as many of the last, which test. Both are shaped (commands, samples)."""
    speech = in_frames(talker.test)[speech_frames(talker.test)].ravel()
    commands = speech[: len(speech) - len(speech) % COMMAND].reshape(-1, COMMAND)
    count = min(MOST_COMMANDS, len(commands) // 2)
    return commands[:count], commands[len(commands) - count :]


def draw_home(cast, room, acoustics):
    """Gives its writer. Each command comes from a seat of its own, with noise 10 to 25 dB down."""
    enrolments, clips = {}, {}
    for (name, talker), role in zip(cast.items(), ROLES, strict=True):
        if role == "member":
            enrolments[name] = talker.enrolment[:ENROLMENT]
        teaching, testing = commands_of(talker)
        for part, commands in (("teach", [] if role == "stranger" else teaching), ("test", testing)):
            for number, dry in enumerate(commands):
                seat, noise = acoustics.seat(room), acoustics.noise(acoustics.rng.uniform(10, 25))
                clips[f"{part}/{role}/{name}/{number}.wav"] = dry, seat, noise

    def write(folder):
        for name, samples in enrolments.items():
            save(folder / f"enroll/{name}.wav", samples)
        for path, (dry, seat, noise) in clips.items():
            save(folder / path, noise(seat(dry)), peak=0.3)

    return write


def draw_condition(corpus, condition, acoustics):
    people = talkers(corpus / SPEECH[condition], TEST_SECONDS)
    for number in range(HOMES):
        cast = {name: people[name] for name in acoustics.rng.permutation(list(people)).tolist()[: len(ROLES)]}
        yield number, draw_home(cast, acoustics.room_with_seats(list(SPEECH).index(condition) + number), acoustics)


def build(corpus, folder, only=None, cases=None):
    build_set(corpus, folder, SPEECH, draw_condition, only, cases)


def teach(command, home, folder, *, visitors):
    for member in subfolders(folder / "teach/member"):
        command.enroll(home, member.name, sound_files(member), *([] if visitors else ["--force"]))
    for visitor in subfolders(folder / "teach/visitor") if visitors else []:
        command.enroll(home, visitor.name, sound_files(visitor), "--guest")


def measure(condition, command, *, visitors=True):
    """The figures over the homes in a condition's folder."""
    before, after = (Naming("visitor", "stranger") for _ in range(2))
    for folder in subfolders(condition):
        tests = sorted(folder.glob("test/*/*/*.wav"))
        with command.home(folder, enrolled(folder)) as home:
            untaught = command.whole(home, tests)
            teach(command, home, folder, visitors=visitors)
            taught = command.whole(home, tests)
        for naming, answers in ((before, untaught), (after, taught)):
            for test, answer in zip(tests, answers, strict=True):
                naming.count(*test.parts[-3:-1], answer)
    return side_by_side([before, after])


def main():
    parser, building, running = parsers(__doc__)
    add_selection(building, running, SPEECH, "homes")
    running.add_argument("--no-visitors", action="store_true", help="hand back only members' commands, with --force")
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(arguments.corpus, arguments.set, arguments.only, arguments.cases)
    else:
        measured = partial(measure, command=Command.chosen_by(arguments), visitors=not arguments.no_visitors)
        report_conditions(arguments, subfolders(arguments.set), measured)


if __name__ == "__main__":
    main()
