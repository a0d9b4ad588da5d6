"""uvicorn, with limits on connections and a quiet end."""

import asyncio
import socket
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from arasid.service.waiting_room import ACCEPTED_AT_ONCE, WaitingRoom, lengthen_queue

IDLE_S = 10  # for a request's headers to arrive, or a reply to be read
MOST_CONNECTIONS = 256
SHUTDOWN_S = 5


def _protocol(room: WaitingRoom) -> type[asyncio.Protocol]:
    class Protocol(H11Protocol):
        """uvicorn's own timer starts only after a reply, and any byte stops it."""

        def _note_idleness(self) -> None:
            working = self.cycle and not self.cycle.response_complete and not self.flow.write_paused
            (room.leave if working else room.enter)(self.transport)

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            room.enter(transport)
            if len(self.connections) > MOST_CONNECTIONS:
                transport.abort()

        def connection_lost(self, exc: Exception | None) -> None:
            room.leave(self.transport)
            super().connection_lost(exc)

        def handle_events(self) -> None:
            super().handle_events()
            self._note_idleness()

        def on_response_complete(self) -> None:
            super().on_response_complete()
            self._note_idleness()

        def pause_writing(self) -> None:
            super().pause_writing()
            self._note_idleness()

        def resume_writing(self) -> None:
            super().resume_writing()
            self._note_idleness()

    return Protocol


def _refusing_when_cut_off(app: ASGIApp) -> ASGIApp:
    """At shutdown uvicorn cancels the requests that are left, and would log a traceback for each."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        replying = False

        async def noting(message: Message) -> None:
            nonlocal replying
            replying = True
            await send(message)

        try:
            await app(scope, receive, noting)
        except asyncio.CancelledError:
            if not replying:
                with suppress(asyncio.CancelledError):
                    await JSONResponse({"detail": "the service is shutting down"}, 503)(scope, receive, send)

    return guarded


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            _refusing_when_cut_off(app),
            http=_protocol(WaitingRoom(IDLE_S)),
            backlog=ACCEPTED_AT_ONCE,
            timeout_graceful_shutdown=SHUTDOWN_S,
            log_config=None,
            access_log=False,  # it would hold the names that `verify` is asked about
            lifespan="off",
            ws="none",
            proxy_headers=False,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or []:
            lengthen_queue(listener)
