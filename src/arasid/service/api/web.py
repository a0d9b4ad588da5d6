"""The HTTP service: a file's bytes in, answers out. Each request is judged alone, in memory, and changes nothing."""

import asyncio
import builtins
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Protocol, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from arasid.audio.files import MOST_CHANNELS, Stream, open_audio
from arasid.audio.samples import open_samples
from arasid.errors import ArasidError, describe, require
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.service.api.guard import Guard
from arasid.service.api.openapi import IdentifyQuery, VerifyQuery, description
from arasid.util.arrays import RATE, Array
from arasid.util.threads import thread_count

T = TypeVar("T")

MOST_MIB = 32
MOST_SECONDS = 600  # counting each channel
MOST_IN_FLIGHT = 16
UPLOAD_S = 30
MOST_WORKERS = 4
NAME = "the request"


class Served(Protocol):
    """What the service asks of a `Home`."""

    def list(self) -> dict[str, float]: ...

    def household(self) -> Household: ...

    def identify(
        self, source: Array | Stream, *, whole: bool, per_channel: bool, guest_rate: float | None
    ) -> builtins.list[Answer]: ...

    def verify(self, name: str, source: Stream, *, guest_rate: float | None) -> Answer: ...


async def _body(request: Request) -> bytes:
    too_large, body = HTTPException(413, f"{NAME} is over {MOST_MIB} MiB"), bytearray()
    if int(request.headers.get("content-length", 0)) > MOST_MIB << 20:
        raise too_large
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file's bytes and no form, as with `curl --data-binary @FILE`")
    try:
        async with asyncio.timeout(UPLOAD_S):
            async for piece in request.stream():
                body += piece
                if len(body) > MOST_MIB << 20:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"{NAME} did not arrive whole within {UPLOAD_S} s") from None
    return bytes(body)


class _AbandonedError(Exception):
    """Ends work that nobody waits for."""


def _until(abandoned: threading.Event, stream: Stream) -> Stream:
    def blocks() -> Iterator[Array]:
        for block in stream.blocks:
            if abandoned.is_set():
                raise _AbandonedError
            yield block

    return replace(stream, blocks=blocks())


async def _while_connected(request: Request, work: Coroutine[None, None, T]) -> T:
    """The request's body must have been read."""

    async def departure() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, leaving = asyncio.create_task(work), asyncio.create_task(departure())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(408, "the client left")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def _samples(body: bytes, abandoned: threading.Event, on_damage: Callable[[str], None]) -> Array:
    too_long = f"{NAME} is over {MOST_SECONDS} s long, counting each channel"
    try:
        stream = _until(abandoned, open_audio(body, NAME, on_damage=on_damage))
        samples = stream.at_most(MOST_SECONDS / stream.channels, too_long).read()
        require(len(samples) > MOST_CHANNELS, f"{NAME} holds only {len(samples) / RATE:.3f} s of audio")
    except ArasidError as error:
        raise HTTPException(413 if str(error) == too_long else 400, str(error)) from None
    return samples


def _ready(read: Callable[[], T]) -> T:
    """Trouble with the home is ours, and no fault of the request."""
    try:
        return read()
    except (ArasidError, OSError) as error:
        raise HTTPException(503, describe(error)) from None


def _query(request: Request, kind: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query_params), kind, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(400, f"the query is wrong: {error}") from None


async def _refused(_: Request, error: Exception) -> JSONResponse:
    refusal = error if isinstance(error, HTTPException) else HTTPException(400, str(error))
    return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)


def web_service(home: Served, token: str, guest_rate: float | None) -> Guard:
    """The ASGI application. `guest_rate` holds where a request gives none."""
    worker_count, places = min(thread_count(), MOST_WORKERS), asyncio.Semaphore(MOST_IN_FLIGHT)
    # Requests wait their turn outside the pool, whose queue would keep the bodies of clients that have left.
    workers, turns = ThreadPoolExecutor(worker_count), asyncio.Semaphore(worker_count)

    async def judged(request: Request, judge: Callable[[Stream], list[Answer]]) -> list[dict[str, Any]]:
        abandoned = threading.Event()

        def work(body: bytes) -> list[dict[str, Any]]:
            _ready(home.household)
            damage = list[str]()
            answers = judge(_until(abandoned, open_samples(_samples(body, abandoned, damage.append))))
            return [answer.as_dict() | ({"warnings": damage} if damage else {}) for answer in answers]

        async def in_turn(body: bytes) -> list[dict[str, Any]]:
            async with turns:
                return await asyncio.wrap_future(workers.submit(work, body))

        if places.locked():
            raise HTTPException(503, f"{MOST_IN_FLIGHT} requests are already in flight", {"Retry-After": "1"})
        async with places:
            try:
                return await _while_connected(request, in_turn(await _body(request)))
            finally:
                abandoned.set()

    def rate(asked: float | None) -> float | None:
        return guest_rate if asked is None else asked

    async def identify(request: Request) -> JSONResponse:
        asked = _query(request, IdentifyQuery)

        def judge(audio: Stream) -> list[Answer]:
            return home.identify(
                audio, whole=asked.whole, per_channel=asked.per_channel, guest_rate=rate(asked.guest_rate)
            )

        return JSONResponse(await judged(request, judge))

    async def verify(request: Request) -> JSONResponse:
        asked = _query(request, VerifyQuery)
        (answer,) = await judged(
            request, lambda audio: [home.verify(asked.name, audio, guest_rate=rate(asked.guest_rate))]
        )
        return JSONResponse(answer)

    def members(_: Request) -> JSONResponse:
        enrolled = _ready(home.list).items()
        return JSONResponse([{"name": name, "speech_seconds": round(seconds, 2)} for name, seconds in enrolled])

    def health(_: Request) -> JSONResponse:
        return JSONResponse({"status": "ok", "model": _ready(home.household).model_name})

    routes = [
        Route("/identify", identify, methods=["POST"]),
        Route("/verify", verify, methods=["POST"]),
        Route("/members", members),
        Route("/health", health),
        Route("/openapi.json", lambda _: JSONResponse(description(needs_token=bool(token)))),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: _refused, ArasidError: _refused}), token)
