"""Listens for months: each answer goes to the event log and to MQTT, with when the microphone was live."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from arasid.audio.capture import Block
from arasid.formats.event_log import EventLog
from arasid.home.home import Home
from arasid.home.listening import ListenSettings, listen
from arasid.naming.answers import Answer


def listen_and_tell(
    home: Home,
    settings: ListenSettings,
    show: Callable[[Answer], None],
    *,
    log: Path | None,
    mqtt: str | None,
    overdue: threading.Event,
) -> None:
    """Returns when the audio ends or `settings.stop` is set. `overdue` ends a wait for the log's lock."""
    events, publisher, quiet = None, None, set[int]()

    def watch(block: Block) -> None:
        if events:
            events.cover(block)
        if publisher:
            publisher.announce(range(block.samples.shape[1] if settings.per_channel else 1))
        if not len(block.samples):
            quiet.clear()
            if publisher:
                publisher.pause()

    with ExitStack() as stack:
        if mqtt:
            from arasid.service.mqtt.publisher import Publisher  # here, since paho is slow to import

            count = settings.channels if settings.per_channel else 1
            left_to_header = settings.device == "-" and settings.per_channel and count == 1
            publisher = Publisher(mqtt, range(0 if left_to_header else count), f"listen {settings.device}")
            stack.callback(publisher.close)
        if log:
            events = stack.enter_context(closing(EventLog(log, overdue, home.list)))
        for answer in listen(home.household, replace(settings, watch=watch)):
            scene = answer.channel if settings.per_channel else 0
            # Silence is one event when it starts, or a night of it would fill the log.
            if answer.decision != "no_speech" or scene not in quiet:
                if events:
                    events.write(answer)
                if publisher:
                    publisher.publish(scene, answer)
                show(answer)
            (quiet.add if answer.decision == "no_speech" else quiet.discard)(scene)
