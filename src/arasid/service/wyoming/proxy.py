"""A Wyoming proxy in front of a speech-to-text server: events pass both ways, and the speaker is told on the side."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from wyoming.event import Event

from arasid.errors import describe
from arasid.formats.event_log import timestamp
from arasid.naming.answers import Answer
from arasid.service.endpoints import Endpoint
from arasid.service.mqtt.publisher import COMMAND
from arasid.service.waiting_room import ACCEPTED_AT_ONCE, WaitingRoom, lengthen_queue
from arasid.service.wyoming.command_sensor import CommandSensor, unidentified
from arasid.service.wyoming.exchange import IDLE_S, Command, Exchange, Peer
from arasid.util.arrays import Array

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 32
CONNECT_S = 4  # Home Assistant gives up on `describe` after 5
JUDGE_S = 5
READ_S = 0.25  # for an automation to read one command's speaker before another's replaces it


@dataclass(frozen=True)
class TextOptions:
    """How the transcript is changed. By default it is not."""

    name_in_text: bool = False
    members_only: bool = False

    def apply(self, text: str, answer: Answer) -> str:
        # `undecided` is between members, and a failure of ours is no reason to ignore one.
        stranger = answer.decision not in ("speaker", "undecided") and "error" not in answer.extra
        if self.members_only and stranger:
            return ""
        return f"[{answer.label}] {text.strip()}" if self.name_in_text and text.strip() else text


class Proxy:
    """`judge` takes a command's samples, shaped (samples, channels), and their rate."""

    def __init__(
        self, upstream: Endpoint, judge: Callable[[Array, int], Answer], sensor: CommandSensor | None, text: TextOptions
    ) -> None:
        self._upstream, self._judge, self._sensor, self._text = upstream, judge, sensor, text
        # One thread, which no HTTP request holds up, so that commands are remembered in the order of their ends.
        self._worker, self._places = ThreadPoolExecutor(1), asyncio.Semaphore(MOST_CONNECTIONS)
        # The lock is freed when a client leaves, but the name that was being sent for it must still go first.
        self._sensor_thread, self._telling = ThreadPoolExecutor(1), asyncio.Lock()
        self._last_told, self._last_label = 0.0, ""
        self._room = WaitingRoom(IDLE_S)

    async def listen(self, listener: socket.socket) -> asyncio.Server:
        server = await asyncio.start_server(self._serve, sock=listener, backlog=ACCEPTED_AT_ONCE)
        lengthen_queue(listener)
        return server

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Handles one client's connection, which takes a place only once it has asked for something."""
        # Python before 3.13 prints a traceback for a handler that ends as cancelled.
        with closing(Peer(reader, writer)) as client, suppress(OSError, UnicodeError, asyncio.CancelledError):
            self._room.enter(client.transport)
            try:
                if not (first := await client.read()):
                    return
                if self._places.locked():
                    await client.refuse(f"{MOST_CONNECTIONS} clients are already connected", "busy")
                else:
                    self._room.leave(client.transport)
                    async with self._places:
                        await self._relay(first, client)
                    self._room.enter(client.transport)
                await client.hang_up()
            finally:
                self._room.leave(client.transport)

    async def _relay(self, first: Event | None, client: Peer) -> None:
        settings, chunks = dict[str, Event](), not self._text.members_only
        while first:
            try:
                upstream = Peer(*await self._upstream.connect(CONNECT_S))
            except OSError as error:
                problem = f"cannot reach the speech-to-text server at {self._upstream}"
                log.warning("%s (%s)", problem, describe(error) or "timed out")
                await client.refuse(problem, "stt-unreachable")
                return
            with closing(upstream):
                exchange = Exchange(client, upstream, settings, self._start_judging, self._tell, pass_chunks=chunks)
                first = await exchange.run(first)

    def _start_judging(self, command: Command) -> "asyncio.Future[Answer]":
        """While the server transcribes, so that a command seldom waits for us."""

        def judge() -> Answer:
            try:
                return self._judge(*command.samples())
            except Exception as error:  # whatever it is, the transcript goes through
                return unidentified(describe(error) or type(error).__name__)

        command.answer = command.answer or asyncio.wrap_future(self._worker.submit(judge))
        return command.answer

    async def _tell(self, command: Command, transcript: Event, client: Peer) -> None:
        """The speaker to the broker, and only then the transcript to the client."""
        try:
            answer = await asyncio.wait_for(self._start_judging(command), JUDGE_S)
        except TimeoutError:
            answer = unidentified(f"judging took over {JUDGE_S} s")
        if "error" in answer.extra:
            log.warning("a command's speaker is not known: %s", answer.extra["error"])
        answer = replace(answer, file=COMMAND, extra=answer.extra | {"time": timestamp(command.began)})
        if isinstance(text := (transcript.data or {}).get("text"), str):
            text = transcript.data["text"] = self._text.apply(text, answer)
        if await self._show(answer) or text == "":  # a blank text runs nothing
            await client.write(transcript)
        else:
            problem = "the MQTT broker did not take a command's speaker, and the sensor may still name someone else"
            log.warning("%s, so the command was refused", problem)
            await client.refuse(problem, "speaker-not-delivered")

    async def _show(self, answer: Answer) -> bool:
        """Whether the command may run."""
        if not self._sensor:
            return True
        async with self._telling:
            if answer.label != self._last_label:
                await asyncio.sleep(self._last_told + READ_S - time.monotonic())
            may_run = await asyncio.wrap_future(self._sensor_thread.submit(self._sensor.show, answer))
            self._last_told, self._last_label = time.monotonic(), answer.label
        return may_run
