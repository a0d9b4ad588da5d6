"""`arasid listen` names speakers live."""

import threading
import time
from argparse import Namespace
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from arasid.cli.stopping import stop_on_signals

if TYPE_CHECKING:
    from arasid.audio.capture import Block


def run(arguments: Namespace) -> None:
    # Before the slow imports: the writer of a pipe began when we did, and a signal may come at any time.
    began = time.time()
    if arguments.list_devices:
        from arasid.audio.capture import input_devices

        print("\n".join(input_devices()) or "no microphones were found")
        return
    with stop_on_signals() as (stop, overdue), ExitStack() as stack:
        _listen(arguments, began, stop, overdue, stack)


def _listen(
    arguments: Namespace, began: float, stop: threading.Event, overdue: threading.Event, stack: ExitStack
) -> None:
    from arasid.cli import output
    from arasid.home.home import Home
    from arasid.service.event_log import EventLog

    home, device = Home(arguments.home), arguments.pipe or arguments.device
    show = output.printer(arguments, home.household().names)
    events, publisher, quiet = None, None, set[int]()

    def watch(block: "Block") -> None:
        if events:
            events.cover(block)
        if publisher:
            publisher.announce(range(block.samples.shape[1] if arguments.per_channel else 1))
        if not len(block.samples):
            quiet.clear()
            if publisher:
                publisher.pause()

    options = {name: getattr(arguments, name) for name in ("channels", "rate", "window", "per_channel", "guest_rate")}
    answers = home.listen(device, sample_format=arguments.format, stop=stop, began=began, watch=watch, **options)
    if arguments.mqtt:
        from arasid.service.mqtt import Publisher

        count = arguments.channels if arguments.per_channel else 1
        left_to_header = device == "-" and arguments.per_channel and count == 1
        publisher = Publisher(arguments.mqtt, range(0 if left_to_header else count), f"listen {device}")
        stack.callback(publisher.close)
    if not arguments.no_log:
        events = stack.enter_context(closing(EventLog(arguments.log or home.path / "events.jsonl", overdue, home.list)))
    for answer in answers:
        scene = answer.channel if arguments.per_channel else 0
        # Silence is one event when it starts, or a night of it would fill the log.
        if answer.decision != "no_speech" or scene not in quiet:
            if events:
                events.write(answer)
            if publisher:
                publisher.publish(scene, answer)
            show(answer)
        (quiet.add if answer.decision == "no_speech" else quiet.discard)(scene)
