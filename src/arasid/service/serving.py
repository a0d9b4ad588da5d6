"""Runs the HTTP service and the Wyoming proxy in one process, on one loaded model."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

from arasid.audio.files import encode_audio, read_audio
from arasid.audio.synthetic import SyntheticVoice
from arasid.errors import ArasidError, describe, require
from arasid.service.api.guard import is_loopback, token_for
from arasid.service.api.http_server import HttpServer
from arasid.service.api.web import Served, web_service
from arasid.service.endpoints import Endpoint
from arasid.service.mqtt.publisher import COMMAND, Publisher
from arasid.service.wyoming.command_sensor import CommandSensor
from arasid.service.wyoming.commands import CommandJudge
from arasid.service.wyoming.proxy import Proxy, TextOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServeSettings:
    http: Endpoint
    wyoming: Endpoint | None
    stt: Endpoint | None
    mqtt: str | None
    text: TextOptions
    guest_rate: float | None

    def __post_init__(self) -> None:
        require(bool(self.wyoming) == bool(self.stt), "--wyoming and --stt go together")
        require(self.wyoming or not self.tells, "--mqtt, --name-in-text and --members-only need --wyoming and --stt")
        require(not self.stt or self.stt != self.wyoming, "--stt must be another address than --wyoming")

    @property
    def tells(self) -> bool:
        """Whether a command's speaker goes anywhere."""
        return bool(self.mqtt) or self.text != TextOptions()


def _warm_up(home: Served, guest_rate: float | None) -> None:
    """Loads the model and the decoder, so that the first request is as quick as the rest."""
    try:
        home.household()
    except (ArasidError, OSError) as error:  # the assistant must go on hearing meanwhile
        log.warning("%s; nobody is named until that is mended", describe(error))
    else:
        samples = read_audio(encode_audio(SyntheticVoice.named(0).speak(2, 0)))
        home.identify(samples, whole=False, per_channel=False, guest_rate=guest_rate)


def _bound(listener: socket.socket) -> Endpoint:
    return Endpoint(*listener.getsockname()[:2])


def serve(home: Served, settings: ServeSettings, stop: threading.Event, say: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl-C, or not at all if `stop` is set while the model loads. `say` is told the addresses."""
    server = HttpServer(web_service(home, token_for(settings.http.host), settings.guest_rate))
    with ExitStack() as stack:
        _warm_up(home, settings.guest_rate)
        web, proxied = stack.enter_context(settings.http.bind()), None
        if settings.wyoming and settings.stt:
            listener, sensor = stack.enter_context(settings.wyoming.bind()), None
            if settings.mqtt:
                sensor = CommandSensor(stack.enter_context(closing(Publisher(settings.mqtt, [COMMAND], "serve"))))
            if not settings.tells:
                log.warning("without --mqtt, --name-in-text or --members-only, nobody is told a command's speaker")
            if not is_loopback(settings.wyoming.host):
                log.warning("Wyoming has no authentication: whoever can reach %s can use it", settings.wyoming)
            judge = CommandJudge(home.household, settings.guest_rate)
            proxied = Proxy(settings.stt, judge, sensor, settings.text), listener

        async def run() -> None:
            if proxied:
                stack.callback((await proxied[0].listen(proxied[1])).close)
                say(f"Wyoming on tcp://{_bound(proxied[1])}")
            serving = asyncio.create_task(server.serve([web]))
            await asyncio.sleep(0)  # uvicorn now has the signals; one that came before that is in `stop`
            server.should_exit |= stop.is_set()
            say(f"HTTP on http://{_bound(web)}")
            await serving

        if not stop.is_set():
            asyncio.run(run())
