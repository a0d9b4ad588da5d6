"""Gets a command's speaker to Home Assistant ahead of its transcript, or finds that the command must not run."""

import logging
import math
import threading
import time

from arasid.naming.answers import Answer
from arasid.service.mqtt.publisher import COMMAND, EXPIRY_S, Delivery, Publisher

log = logging.getLogger(__name__)

BROKER_S = 1
STANDS_S = EXPIRY_S + 2  # Home Assistant counts from when the name reaches it
# Mosquitto acknowledges a name at once, but by Nagle's algorithm may hold it until Home Assistant's machine has
# acknowledged the message before. TCP delays that by 40 ms as a rule, and by 200 ms at the worst.
SETTLE_S, LONGEST_SETTLE_S = 0.05, 0.25
ANYONE = ""  # no member's name


def unidentified(reason: str) -> Answer:
    return Answer(COMMAND, 0, 0, 0, "unknown", None, {}, None, model="", extra={"error": reason})


class CommandSensor:
    """Keeps track of the names that the sensor could be showing. It blocks, and is for one thread."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._retracted: threading.Event | None = None
        # An earlier run may have left a name. If the broker turns us away, the sensor is unavailable instead.
        self._standing_until = {} if publisher.wait_for_broker() else {ANYONE: time.monotonic() + STANDS_S}

    def _may_show_another(self, speaker: str | None) -> bool:
        now = time.monotonic()
        if self._retracted and self._retracted.is_set():
            self._standing_until, self._retracted = dict.fromkeys(self._standing_until, now + STANDS_S), None
        return any(name != speaker and now < until for name, until in self._standing_until.items())

    def show(self, answer: Answer) -> bool:
        """Returns whether the command may now run: the sensor shows its speaker, or else nobody's name."""
        contested = self._may_show_another(answer.speaker)
        delivery = self._publisher.deliver(COMMAND, answer, BROKER_S)
        if delivery is Delivery.ACKNOWLEDGED:
            self._standing_until = {answer.speaker: time.monotonic() + STANDS_S} if answer.speaker else {}
            self._retracted = None
            time.sleep(LONGEST_SETTLE_S if contested else SETTLE_S)
            return True
        if delivery is Delivery.IN_DOUBT and answer.speaker:
            # The broker may pass it on at any time from now, so it is followed by an event that names nobody.
            self._standing_until[answer.speaker] = math.inf
            self._retracted = self._publisher.publish(COMMAND, unidentified("the MQTT broker took a name too late"))
        if self._may_show_another(answer.speaker):
            return False
        if self._publisher.connected:
            log.warning("the MQTT broker is slow, so a transcript went through without its speaker")
        return True
