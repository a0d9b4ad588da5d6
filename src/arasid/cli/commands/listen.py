"""`arasid listen` names speakers live."""

import signal
import threading
from argparse import Namespace
from contextlib import ExitStack

from arasid.cli import output
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    from arasid.audio.capture import input_devices
    from arasid.service.event_log import EventLog

    if arguments.list_devices:
        print("\n".join(input_devices()) or "no microphones were found")
        return
    home, stop = Home(arguments.home), threading.Event()
    show = output.printer(arguments, home.household().names)
    events = EventLog(arguments.log or home.path / "events.jsonl")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    options = {name: getattr(arguments, name) for name in ("channels", "rate", "window", "per_channel", "guest_rate")}
    answers = home.listen(arguments.pipe or arguments.device, sample_format=arguments.format, stop=stop, **options)
    with ExitStack() as stack:
        publisher = None
        if arguments.mqtt:
            from arasid.service.mqtt import Publisher

            publisher = Publisher(arguments.mqtt, range(arguments.channels if arguments.per_channel else 1))
            stack.callback(publisher.close)
        quiet: set[int] = set()
        for answer in answers:
            scene = answer.channel if arguments.per_channel else 0
            # Silence is one event when it starts, or a night of it would fill the log.
            if answer.decision != "no_speech" or scene not in quiet:
                events.write(answer)
                if publisher:
                    publisher.publish(scene, answer)
                show(answer)
            quiet = quiet | {scene} if answer.decision == "no_speech" else quiet - {scene}
