"""One voice command's passage between a Wyoming client and the speech-to-text server."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import cast

from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from arasid.audio.pcm import PcmFormat
from arasid.errors import ArasidError, require
from arasid.naming.answers import Answer
from arasid.util.arrays import Array

log = logging.getLogger(__name__)

SUBTYPES = {1: "PCM_U8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}
MOST_BYTES = 8 << 20  # in one event, and kept of one command
MOST_SECONDS = 60
IDLE_S = 300
ANSWER_S = 60  # once the client has sent its last event or its next command
SETTINGS = ("select-program", "transcribe")
OPENINGS = (*SETTINGS, "audio-start")


class Peer:
    """One end of a conversation in Wyoming events."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self.readline, self.transport = reader.readline, writer.transport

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
        if self.transport.is_closing():
            raise ConnectionResetError
        await async_write_event(event, self._writer)

    async def refuse(self, problem: str, code: str) -> None:
        async with asyncio.timeout(ANSWER_S):
            await self.write(Error(problem, code).event())

    async def hang_up(self) -> None:
        """Reads on, since closing on unread audio would reset the connection and lose our last event."""
        self.transport.write_eof()
        while await self._reader.read(1 << 16):
            pass

    def close(self) -> None:
        if self.transport.get_write_buffer_size():  # a peer that never reads would keep it open for ever
            self.transport.abort()
        self._writer.close()


class Command:
    """The audio of one request, in memory until it has been judged."""

    def __init__(self) -> None:
        self.began, self.stopped = time.time(), False
        self.answer: asyncio.Future[Answer] | None = None
        self._audio, self._layout, self._problem = bytearray(), list[object](), ""

    @property
    def has_audio(self) -> bool:
        return bool(self._layout)

    def add(self, chunk: Event) -> None:
        if self.answer:  # a server that finds the end of speech itself has answered already
            return
        if not self._layout:
            self.began = time.time()
        layout = [(chunk.data or {}).get(key) for key in ("rate", "width", "channels")]
        self._layout = self._layout or layout
        if layout != self._layout:
            self._problem = "the audio's format changed within a command"
        elif len(self._audio) + len(chunk.payload or b"") > MOST_BYTES:
            self._problem = f"a command is over {MOST_BYTES >> 20} MiB"
        else:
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


class Exchange:
    """Replies do not say which request they answer, so each command has a connection to the server to itself.

    However the server then skips, repeats or fails an answer, its text cannot be paired with another command's voice.
    `judge` is called when the audio stops. `tell` passes a transcript to the client.
    `settings` holds the client's last event of each kind in `SETTINGS`, and outlives the exchange.
    """

    def __init__(
        self,
        client: Peer,
        upstream: Peer,
        settings: dict[str, Event],
        judge: Callable[[Command], object],
        tell: Callable[[Command, Event, Peer], Awaitable[None]],
        *,
        pass_chunks: bool,
    ) -> None:
        self._client, self._upstream, self._settings = client, upstream, settings
        self._judge, self._tell, self._pass_chunks = judge, tell, pass_chunks
        self._command = Command()
        self._following: Event | None = None
        self._began = self._describing = self._streaming = self._answered = self._transcribed = False
        self._finished, self._problem = asyncio.Event(), "the speech-to-text server hung up without an answer"

    async def run(self, first: Event) -> Event | None:
        """Returns the first event of the client's next command, if there is one."""
        try:
            async with asyncio.timeout(IDLE_S) as patience:
                tasks = [asyncio.create_task(side) for side in (self._requests(first, patience), self._replies())]
                try:
                    for ended in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                        ended.result()
                finally:
                    for task in tasks:
                        task.cancel()
                    await asyncio.gather(*tasks, return_exceptions=True)
        except TimeoutError:
            self._problem = "the speech-to-text server did not answer in time"
        finally:
            if self._command.answer:
                self._command.answer.cancel()
        if self._describing or (self._began and not self._answered):
            log.warning("%s", self._problem)
            await self._client.refuse(self._problem, "stt-failed")
        return self._following

    def _opens_another(self, event: Event) -> bool:
        if self._command.stopped:
            return event.type in (*OPENINGS, "audio-chunk")
        return event.type in OPENINGS and self._command.has_audio

    async def _forward(self, event: Event) -> None:
        with suppress(OSError):  # a server that hangs up may still have answered
            await self._upstream.write(event)

    async def _requests(self, first: Event, patience: asyncio.Timeout) -> None:
        def allow(seconds: float) -> None:
            if not patience.expired():
                patience.reschedule(asyncio.get_running_loop().time() + seconds)

        for kind in SETTINGS:
            if kind == first.type:
                break
            if kind in self._settings:
                await self._forward(self._settings[kind])
        event: Event | None = first
        while event and not self._opens_another(event):
            allow(IDLE_S)
            self._note_request(event)
            await self._forward(event)
            event = await self._client.read()
        self._following = event
        allow(ANSWER_S)
        heard_out = self._command.stopped or self._transcribed
        if self._client.transport.is_closing() or (self._following and not heard_out):
            self._began = self._describing = False  # the client has left or begun again, and waits for no answer
        elif heard_out:
            await self._finished.wait()
        else:  # the client may only have half-closed, and the server may still have something to say
            if self._began:
                self._problem = "a client's command ended without audio-stop"
            with suppress(OSError):
                self._upstream.transport.write_eof()
            await asyncio.Future()

    def _note_request(self, event: Event) -> None:
        self._began |= event.type in ("transcribe", "audio-start", "audio-chunk", "audio-stop")
        if event.type in SETTINGS:
            self._settings[event.type] = event
        elif event.type == "describe":
            self._describing = True
            self._finished.clear()
        elif event.type == "audio-chunk":
            self._command.add(event)
        elif event.type == "audio-stop":
            self._command.stopped = True
            self._judge(self._command)

    async def _replies(self) -> None:
        while event := await self._upstream.read():
            if event.type == "transcript":
                if self._transcribed:  # a second one may be of other audio than was judged
                    continue
                self._transcribed = True
                await self._tell(self._command, event, self._client)
                self._answered = True
            elif event.type != "transcript-chunk" or self._pass_chunks:
                await self._client.write(event)
            if event.type in ("transcript-start", "transcript-stop", "error"):
                self._streaming = event.type == "transcript-start"
            self._answered |= event.type == "error" and self._began
            self._describing &= event.type not in ("info", "error")
            if self._answered and not self._streaming and not self._describing:
                self._finished.set()
