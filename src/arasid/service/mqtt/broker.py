"""A connection to an MQTT broker that outlives the broker, and says in plain words why it is down."""

import logging
import os
import re
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from arasid.errors import ArasidError, describe, require

log = logging.getLogger(__name__)

PASSWORD_VARIABLE = "ARASID_MQTT_PASSWORD"
KEEPALIVE_S = 30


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


class Connection(mqtt.Client):
    """`problem` is why it is down, or empty. Each new problem is said once. `changed` is told True when it is up.

    A message that is unacknowledged when the connection drops is not sent again.
    """

    def __init__(self, address: Address, client_id: str, changed: Callable[[bool], None]) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, client_id)
        self._address, self._changed, self._answered = address, changed, False
        self.problem, self.closing = "", False
        if address.user:
            self.username_pw_set(address.user, os.environ.get(PASSWORD_VARIABLE))
        if address.secure:
            self.tls_set()
        self.reconnect_delay_set(1, 30)
        self.on_connect, self.on_disconnect = self._greeted, self._dropped
        self.connect_async(address.host, address.port, KEEPALIVE_S)

    def _down(self, problem: str) -> None:
        if problem != self.problem and not self.closing:
            log.warning("%s; trying again", problem)
        self.problem = problem
        self._changed(False)

    def reconnect(self) -> MQTTErrorCode:
        """paho tells its callbacks that an attempt failed, but not why."""
        self._answered = False
        try:
            return super().reconnect()
        except ssl.SSLCertVerificationError as error:
            mend = "for an authority of your own, name its certificate in SSL_CERT_FILE"
            self._down(f"the MQTT broker's certificate is not trusted ({error.verify_message}); {mend}")
            raise
        except OSError as error:
            if self._address.secure and isinstance(error, ssl.SSLError | ConnectionResetError):
                self._down("the TLS handshake with the MQTT broker failed; if that port is plain, use mqtt://")
            else:
                cause = "no such host" if isinstance(error, socket.gaierror) else describe(error)
                self._down(f"cannot reach the MQTT broker ({cause})")
            raise

    def _greeted(self, _: Any, __: Any, ___: Any, reason: Any, ____: Any) -> None:
        self._answered = True
        if reason in ("Not authorized", "Bad user name or password"):
            self._down(f"the MQTT broker refused the user or password; give mqtt://USER@HOST and {PASSWORD_VARIABLE}")
        elif reason.is_failure:
            self._down(f"the MQTT broker refused the connection ({reason})")
        else:
            if self.problem:
                log.warning("the MQTT broker is connected")
            self.problem = ""
            # paho would now repeat whatever the last connection left unacknowledged, however old. It has no setting.
            with self._out_message_mutex:
                self._out_messages.clear()
            self._changed(True)

    def _dropped(self, *_: Any) -> None:
        if not self._answered:
            hint = "it may want a client certificate" if self._address.secure else "if that port is TLS, use mqtts://"
            self._down(f"the MQTT broker hung up without an answer; {hint}")
        elif not self.problem:
            self._down("the connection to the MQTT broker was lost")
