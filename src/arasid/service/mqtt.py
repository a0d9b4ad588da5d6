"""Publishes `listen`'s answers to an MQTT broker, and announces them to Home Assistant."""

import json
import logging
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from arasid.conversation.answers import Answer
from arasid.errors import ArasidError, require

log = logging.getLogger(__name__)

PASSWORD_VARIABLE = "ARASID_MQTT_PASSWORD"
MOST_WAITING = 5000
# To Home Assistant a state of "unknown" means that the sensor has no value.
STATE = "{{ value_json.speaker or value_json.decision | replace('unknown', 'unknown speaker') }}"


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    secure: bool
    user: str
    topic: str

    @staticmethod
    def parse(url: str) -> "Address":
        form = "an MQTT address is mqtt[s]://[user@]host[:port][/topic]"
        try:
            parts = urlsplit(url, allow_fragments=False)
            port, host = parts.port, (parts.hostname or "").encode("idna").decode()
            user, topic = (
                unquote(part, errors="strict").encode().decode() for part in (parts.username or "", parts.path)
            )
        except ValueError:
            raise ArasidError(form) from None
        require(
            parts.password is None, f"other users can see a command line, so put the password in {PASSWORD_VARIABLE}"
        )
        require(parts.scheme in ("mqtt", "mqtts") and host and not parts.query, form)
        require(not re.search(r"[+#\0]", topic), "an MQTT topic cannot hold + or #")
        secure = parts.scheme == "mqtts"
        return Address(host, port or (8883 if secure else 1883), secure, user, topic.strip("/") or "arasid")


class Publisher:
    """Each scene has a sensor, whose events go to <topic>/<scene>/event."""

    def __init__(self, url: str, scenes: Sequence[int]) -> None:
        address = Address.parse(url)
        self._topic, self._scenes, self._complained = address.topic, scenes, False
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2)
        if address.user:
            client.username_pw_set(address.user, os.environ.get(PASSWORD_VARIABLE))
        if address.secure:
            client.tls_set()
        client.will_set(f"{self._topic}/status", "offline", qos=1, retain=True)
        client.max_queued_messages_set(MOST_WAITING)
        client.reconnect_delay_set(1, 30)
        client.on_connect = self._connected
        client.on_connect_fail = lambda *_: self._complain("cannot reach the MQTT broker")
        client.connect_async(address.host, address.port)
        client.loop_start()

    def _complain(self, problem: str) -> None:
        if not self._complained:
            log.warning("%s; trying again, and keeping up to %d events", problem, MOST_WAITING)
        self._complained = True

    def _connected(self, client: mqtt.Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        """Everything retained is sent again, since a restarted broker may have forgotten it."""
        if reason.is_failure:
            self._complain(f"the MQTT broker refused the connection ({reason})")
            return
        self._complained = False
        node = re.sub(r"[^A-Za-z0-9_-]", "_", self._topic)
        for scene in self._scenes:
            events = f"{self._topic}/{scene}/event"
            sensor = {
                "name": "Speaker" if len(self._scenes) == 1 else f"Speaker {scene}",
                "unique_id": f"{node}_speaker_{scene}",
                "state_topic": events,
                "value_template": STATE,
                "json_attributes_topic": events,
                "availability_topic": f"{self._topic}/status",
                "icon": "mdi:account-voice",
                "device": {"identifiers": [node], "name": self._topic, "model": "arasid"},
            }
            client.publish(
                f"homeassistant/sensor/{node}/speaker_{scene}/config", json.dumps(sensor), qos=1, retain=True
            )
        client.publish(f"{self._topic}/status", "online", qos=1, retain=True)

    def publish(self, scene: int, answer: Answer) -> None:
        self._client.publish(f"{self._topic}/{scene}/event", json.dumps(answer.as_dict()), qos=1)

    def close(self) -> None:
        deadline = time.monotonic() + 2  # a short pipe can end before the first connection is made
        while not self._client.is_connected() and not self._complained and time.monotonic() < deadline:
            time.sleep(0.05)
        with suppress(RuntimeError, ValueError):
            self._client.publish(f"{self._topic}/status", "offline", qos=1, retain=True).wait_for_publish(3)
        self._client.disconnect()
        self._client.loop_stop()
