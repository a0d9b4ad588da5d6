"""Publishes answers to an MQTT broker, as sensors that Home Assistant discovers."""

import hashlib
import json
import logging
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from paho.mqtt.client import MQTTMessage

from arasid.naming.answers import Answer
from arasid.service.mqtt.broker import Address, Connection

log = logging.getLogger(__name__)

MOST_WAITING = 5000
PATIENCE_S = 3  # at exit, for the broker's next sign of life
LATE_S = 5  # an event that has waited longer is no news of the room
EXPIRY_S = 30
DISCOVERY, BIRTH = "homeassistant/sensor", "homeassistant/status"
# To Home Assistant a state of "unknown" means that the sensor has no value.
STATE = "{{ value_json.speaker or value_json.decision | replace('unknown', 'unknown speaker') }}"

Scene = int | str
COMMAND = "command"
"""The scene of a voice assistant's commands. The others are numbers, and are listened to without a break."""
# Each command is news even from the same speaker, and its name must not linger for one that is typed later.
COMMAND_SENSOR = {"name": "Command speaker", "force_update": True, "expire_after": EXPIRY_S}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def node_id(topic: str) -> str:
    """Discovery allows few characters. Where replacing the others could make two topics one, a digest parts them."""
    plain = re.sub(r"[^A-Za-z0-9-]", "_", topic)
    return plain if plain.replace("_", "/") == topic else f"{plain}_{_digest(topic)}"


class Delivery(Enum):
    ACKNOWLEDGED = auto()
    UNSENT = auto()
    """It never left this process, and never will."""
    IN_DOUBT = auto()
    """It left, and the broker may yet pass it on."""


@dataclass(frozen=True)
class _Message:
    topic: str
    payload: str
    retain: bool = False
    perishable: bool = False
    """It is sent once at most."""
    made: float = field(default_factory=time.monotonic)
    delivered: threading.Event = field(default_factory=threading.Event)


class Publisher:
    """Each scene has a sensor, whose events go to <topic>/<scene>/event. `publish` never waits.

    Messages wait here, and are handed to paho one at a time, so that announcements can pass a backlog of events.
    `source` tells this program from another that has the same topic. `scenes` may be left to `announce`.
    """

    def __init__(self, url: str, scenes: Sequence[Scene], source: str) -> None:
        address = Address.parse(url)
        status = f"{COMMAND}/status" if COMMAND in scenes else "status"  # a listener may share the topic
        self._topic, self._status, self._scenes = address.topic, f"{address.topic}/{status}", scenes
        self._changed = threading.Condition()
        self._events, self._notices = deque[_Message](maxlen=MOST_WAITING), deque[_Message]()
        self._sending: _Message | None = None
        self._waking: _Message | None = None
        self._acknowledged, self._announced = set[int](), set[str]()
        self._quiet: dict[Scene, _Message] = {}
        self._up, self._hearing, self._closed, self._lost = False, True, False, 0
        self._last_subscription: int | None = None
        self._last_probe: int | None = None
        self._connection_changes = 0
        # With the same id, a new session ends the old one, whose will would otherwise fire long after.
        client_id = "arasid-" + _digest(f"{socket.gethostname()} {self._status} {source}")
        self._client = client = Connection(address, client_id, self._connection_changed)
        client.will_set(self._status, "offline", qos=1, retain=True)
        client.on_subscribe, client.on_message, client.on_publish = self._subscribed, self._received, self._published
        client.on_unsubscribe = self._probed
        client.loop_start()
        threading.Thread(target=self._send, daemon=True).start()

    def _event(self, scene: Scene, answer: Answer, *, perishable: bool = False) -> _Message:
        return _Message(f"{self._topic}/{scene}/event", json.dumps(answer.as_dict()), perishable=perishable)

    def publish(self, scene: Scene, answer: Answer) -> threading.Event:
        """Returns an event that is set once the broker has the answer."""
        message = self._event(scene, answer)
        with self._changed:
            if len(self._events) == self._events.maxlen:
                if not self._lost:
                    log.warning("the MQTT broker is too far behind, so the oldest events are dropped")
                self._lost += 1
            self._events.append(message)
            self._waking = None if self._hearing else message
            self._quiet.pop(scene, None)
            if answer.decision == "no_speech" and scene != COMMAND:
                self._quiet[scene] = message
            self._changed.notify_all()
        return message.delivered

    def deliver(self, scene: Scene, answer: Answer, patience_s: float) -> Delivery:
        """Sends an answer now or never, waiting `patience_s` for each of two replies. For one thread at a time."""
        if not self._up:
            return Delivery.UNSENT
        # What is written to a frozen broker cannot be taken back, so it must first answer a request that does nothing.
        probe = self._client.unsubscribe(f"{self._status}/probe")[1]
        with self._changed:
            self._changed.wait_for(lambda: self._last_probe == probe or not self._up, patience_s)
            if self._last_probe != probe or not self._up:
                return Delivery.UNSENT
            self._events.append(message := self._event(scene, answer, perishable=True))
            self._changed.notify_all()
            self._changed.wait_for(lambda: message.delivered.is_set() or not self._up, patience_s)
            if message in self._events:
                self._events.remove(message)
                return Delivery.UNSENT
            return Delivery.ACKNOWLEDGED if message.delivered.is_set() else Delivery.IN_DOUBT

    def announce(self, scenes: Sequence[Scene]) -> None:
        with self._changed:
            if scenes != self._scenes:
                self._scenes = scenes
                self._introduce()

    def pause(self) -> None:
        """Until the next event has gone out the sensors are unavailable, rather than stuck on the last name."""
        with self._changed:
            self._waking = None
            if self._hearing:
                self._hearing = False
                self._state_status()

    @property
    def connected(self) -> bool:
        return self._up

    def wait_for_broker(self) -> str:
        """Until the first attempt to connect has ended, either way. Returns why it failed, if it has."""
        with self._changed:
            self._changed.wait_for(lambda: self._up or self._client.problem, PATIENCE_S)
            return self._client.problem

    def close(self) -> None:
        """Sends what is waiting for as long as the broker keeps taking it, and says how many events were lost."""
        self.wait_for_broker()  # a short pipe can end before the first connection is made
        with self._changed:
            self._drain()
            self.pause()
            self._drain()
            self._closed = self._client.closing = True
            self._lost += len(self._events) + bool(self._sending and not self._sending.retain)
            self._changed.notify_all()
        self._client.disconnect()
        if self._lost:
            log.warning("events that never reached the MQTT broker: %d", self._lost)

    def _drain(self) -> None:
        while self._up and (self._events or self._notices or self._sending) and self._changed.wait(PATIENCE_S):
            pass

    def _sensors(self) -> dict[str, dict[str, Any]]:
        node, sensors = node_id(self._topic), {}
        for scene in self._scenes:
            events = f"{self._topic}/{scene}/event"
            sensors[f"{DISCOVERY}/{node}/speaker_{scene}/config"] = {
                "name": "Speaker" + f" {scene}" * (len(self._scenes) > 1),
                "unique_id": f"{node}_speaker_{scene}",
                "state_topic": events,
                "value_template": STATE,
                "json_attributes_topic": events,
                "availability_topic": self._status,
                "icon": "mdi:account-voice",
                "device": {"identifiers": [node], "name": self._topic, "model": "arasid"},
            } | (COMMAND_SENSOR if scene == COMMAND else {})
        return sensors

    def _introduce(self) -> None:
        """All that a restarted broker or Home Assistant may have forgotten. Sensors that are gone go first."""
        sensors = self._sensors()
        ghosts = sorted(self._announced - set(sensors)) if sensors else []
        self._notices.clear()
        self._notices += [_Message(topic, "", retain=True) for topic in ghosts]
        self._notices += [_Message(topic, json.dumps(sensor), retain=True) for topic, sensor in sensors.items()]
        self._state_status()
        # Silence is one event, so a quiet room would have no state until someone spoke. A name is never repeated.
        self._notices += [quiet for quiet in self._quiet.values() if quiet.delivered.is_set()]

    def _hide_backlog(self) -> None:
        """Old events must not pass for news, so the sensors are unavailable until the newest has gone out."""
        late = self._events and time.monotonic() - self._events[0].made > LATE_S
        if late and self._hearing and COMMAND not in self._scenes:  # a command's name never waits here
            self._hearing, self._waking = False, self._events[-1]
            self._state_status()

    def _state_status(self) -> None:
        self._notices.append(_Message(self._status, "online" if self._hearing else "offline", retain=True))
        self._changed.notify_all()

    def _connection_changed(self, up: bool) -> None:
        if up:
            # The sensors that the broker retains arrive before the second subscription is confirmed.
            self._client.subscribe(f"{DISCOVERY}/+/+/config")
            self._last_subscription = self._client.subscribe([(BIRTH, 0), (self._status, 0)])[1]
        with self._changed:
            self._up = False
            self._connection_changes += 1
            self._announced.clear()
            self._changed.notify_all()

    def _subscribed(self, _: Any, __: Any, number: int, *___: Any) -> None:
        if number == self._last_subscription:
            with self._changed:
                self._up = True
                self._hide_backlog()
                self._introduce()

    def _received(self, _: Any, __: Any, message: MQTTMessage) -> None:
        with self._changed:
            if message.topic == BIRTH:
                if message.payload == b"online" and not message.retain:
                    self._introduce()
            elif message.topic == self._status:
                if message.payload == b"offline" and self._hearing and not message.retain:  # another session's will
                    self._state_status()
            else:
                self._announced.discard(message.topic)
                with suppress(ValueError, LookupError, TypeError, RecursionError):  # other programs' sensors
                    sensor = json.loads(message.payload)
                    if sensor["availability_topic"] == self._status and sensor["device"]["model"] == "arasid":
                        self._announced.add(message.topic)
                        if self._up and message.retain:  # from a broker that sends them late
                            self._introduce()

    def _probed(self, _: Any, __: Any, number: int, *___: Any) -> None:
        with self._changed:
            self._last_probe = number
            self._changed.notify_all()

    def _published(self, _: Any, __: Any, number: int, *___: Any) -> None:
        with self._changed:
            self._acknowledged.add(number)
            self._changed.notify_all()

    def _send(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or (self._up and (self._notices or self._events)))
                if self._closed:
                    return
                self._hide_backlog()
                is_event, connection = not self._notices, self._connection_changes
                self._sending = message = (self._notices or self._events).popleft()
            # Not under our lock: paho holds its own while it calls us.
            number = self._client.publish(message.topic, message.payload, qos=1, retain=message.retain).mid
            with self._changed:
                while not self._closed and number not in self._acknowledged and connection == self._connection_changes:
                    self._changed.wait()
                if number in self._acknowledged:
                    message.delivered.set()
                    if message is self._waking:
                        self._hearing = True
                        self._state_status()
                elif is_event and not message.perishable:  # notices are made anew on each connection
                    if len(self._events) < MOST_WAITING:
                        self._events.appendleft(message)
                    else:
                        self._lost += 1
                self._acknowledged.clear()
                self._sending = None
                self._changed.notify_all()
