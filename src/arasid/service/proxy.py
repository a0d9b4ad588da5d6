"""A Wyoming proxy in front of a speech-to-text server: events pass both ways, and the speaker is told on the side."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import cast

from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from arasid.arrays import Array
from arasid.audio.pcm import PcmFormat
from arasid.conversation.answers import Answer
from arasid.errors import ArasidError, describe, require
from arasid.service.endpoints import Endpoint
from arasid.service.event_log import timestamp
from arasid.service.mqtt import COMMAND, Publisher

log = logging.getLogger(__name__)

SUBTYPES = {1: "PCM_U8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}
MOST_CONNECTIONS = 32
MOST_UNTOLD = 4  # commands on one connection that still lack a transcript
MOST_BYTES = 8 << 20  # in one event, and kept of one command
MOST_SECONDS = 60
CONNECT_S = 4  # Home Assistant gives up on `describe` after 5
IDLE_S = 300
JUDGE_S = 5
BROKER_S = 1
READ_S = 0.25  # for an automation to read one satellite's speaker before another's replaces it


class _Peer:
    """One end of a conversation in Wyoming events."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self.readline, self.close = reader.readline, writer.close

    async def readexactly(self, count: int) -> bytes:
        """The library would read whatever length an event claims."""
        require(count <= MOST_BYTES, "an event is too large")
        return await self._reader.readexactly(count)

    async def read(self) -> Event | None:
        """None at the end, and for what is no event, such as a web page's request."""
        with suppress(OSError, EOFError, ArasidError, LookupError, TypeError, AttributeError, RecursionError):
            event = await async_read_event(cast(asyncio.StreamReader, self))
            if event and isinstance(event.type, str) and isinstance(event.data or {}, dict):
                return event
        return None

    async def write(self, event: Event) -> None:
        await async_write_event(event, self._writer)

    async def hang_up(self) -> None:
        """Reads on for a while, since closing on unread audio would reset the connection and lose our last event."""
        self._writer.write_eof()
        async with asyncio.timeout(MOST_SECONDS):
            while await self._reader.read(1 << 16):
                pass


class _Command:
    """The audio of one request, in memory until it has been judged."""

    def __init__(self) -> None:
        self.began, self.clock = time.time(), time.monotonic()
        self.answer: asyncio.Future[Answer] | None = None
        self._audio, self._layout, self._problem = bytearray(), list[object](), ""

    def add(self, chunk: Event) -> None:
        layout = [(chunk.data or {}).get(key) for key in ("rate", "width", "channels")]
        self._layout = self._layout or layout
        if layout != self._layout:
            self._problem = "the audio's format changed within a command"
        elif len(self._audio) + len(chunk.payload or b"") > MOST_BYTES:
            self._problem = f"a command is over {MOST_BYTES >> 20} MiB"
        elif not self.answer:
            self._audio += chunk.payload or b""

    def samples(self) -> tuple[Array, int]:
        """Shaped (samples, channels), and their rate."""
        require(not self._problem, self._problem)
        require(self._audio, "a command held no audio")
        rate, width, channels = (value if isinstance(value, int) else 0 for value in self._layout)
        require(width in SUBTYPES, "a command's samples are not 1 to 4 bytes wide")
        samples = PcmFormat(rate, channels, SUBTYPES[width]).decode(bytes(self._audio))
        require(len(samples) <= MOST_SECONDS * rate, f"a command is over {MOST_SECONDS} s long")
        return samples, rate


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
        self, upstream: Endpoint, judge: Callable[[Array, int], Answer], publisher: Publisher | None, text: TextOptions
    ) -> None:
        self._upstream, self._judge, self._publisher, self._text = upstream, judge, publisher, text
        # One thread, which no HTTP request holds up, so that commands are remembered in the order of their ends.
        self._worker, self._places = ThreadPoolExecutor(1), asyncio.Semaphore(MOST_CONNECTIONS)
        self._telling, self._last_told, self._last_label = asyncio.Lock(), 0.0, ""

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Handles one client's connection."""
        # Python before 3.13 prints a traceback for a handler that ends as cancelled.
        with closing(_Peer(reader, writer)) as client, suppress(OSError, UnicodeError, asyncio.CancelledError):
            if self._places.locked():
                await client.write(Error(f"{MOST_CONNECTIONS} clients are already connected", "busy").event())
                return
            async with self._places, asyncio.timeout(IDLE_S) as idle:
                if first := await client.read():
                    try:
                        upstream = _Peer(*await self._upstream.connect(CONNECT_S))
                    except OSError as error:
                        problem = f"cannot reach the speech-to-text server at {self._upstream}"
                        log.warning("%s (%s)", problem, describe(error) or "timed out")
                        await client.write(Error(problem, "stt-unreachable").event())
                    else:
                        with closing(upstream):
                            await self._relay(first, client, upstream, idle)
                    await client.hang_up()

    async def _relay(self, first: Event, client: _Peer, upstream: _Peer, idle: asyncio.Timeout) -> None:
        untold = deque[_Command](maxlen=MOST_UNTOLD)

        async def requests() -> None:
            event: Event | None = first
            command: _Command | None = None
            while event:
                idle.reschedule(asyncio.get_running_loop().time() + IDLE_S)
                if AudioStart.is_type(event.type) or (AudioChunk.is_type(event.type) and not command):
                    if command and command in untold:  # begun again
                        untold.remove(command)
                    untold.append(command := _Command())
                if command and AudioChunk.is_type(event.type):
                    command.add(event)
                with suppress(OSError):  # a server that hangs up may still have answered
                    await upstream.write(event)
                if command and AudioStop.is_type(event.type):
                    self._start_judging(command)
                    command = None
                event = await client.read()

        async def replies() -> None:
            command = _Command()
            while event := await upstream.read():
                if Transcript.is_type(event.type):
                    # A server that finds the end of speech itself answers before the audio stops.
                    command = untold.popleft() if untold else command
                    await self._tell(command, event, client)
                elif not (self._text.members_only and event.type == "transcript-chunk"):
                    await client.write(event)

        tasks = [asyncio.create_task(side()) for side in (requests, replies)]
        try:
            for ended in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _start_judging(self, command: _Command) -> "asyncio.Future[Answer]":
        """While the server transcribes, so that a command seldom waits for us."""

        def judge() -> Answer:
            try:
                return self._judge(*command.samples())
            except Exception as error:  # whatever it is, the transcript goes through
                return _failure(describe(error) or type(error).__name__)

        command.answer = command.answer or asyncio.wrap_future(self._worker.submit(judge))
        return command.answer

    async def _tell(self, command: _Command, transcript: Event, client: _Peer) -> None:
        """The speaker to the broker, and only then the transcript to the client."""
        try:
            answer = await asyncio.wait_for(self._start_judging(command), JUDGE_S)
        except TimeoutError:
            answer = _failure(f"judging took over {JUDGE_S} s")
        if "error" in answer.extra:
            log.warning("a command's speaker is not known: %s", answer.extra["error"])
        answer = replace(answer, file=COMMAND, extra=answer.extra | {"time": timestamp(command.began)})
        if isinstance(text := (transcript.data or {}).get("text"), str):
            transcript.data["text"] = self._text.apply(text, answer)
        async with self._telling:
            if self._publisher:
                if command.clock < self._last_told and answer.label != self._last_label:
                    await asyncio.sleep(self._last_told + READ_S - time.monotonic())
                delivered = self._publisher.publish(COMMAND, answer)
                if self._publisher.connected and not await asyncio.to_thread(delivered.wait, BROKER_S):
                    log.warning("the MQTT broker is slow, so a transcript went ahead of its speaker")
            self._last_told, self._last_label = time.monotonic(), answer.label
        await client.write(transcript)


def _failure(reason: str) -> Answer:
    return Answer(COMMAND, 0, 0, 0, "unknown", None, {}, None, model="", extra={"error": reason})
