"""Keeps connections that ask for nothing from using up the process's file descriptors."""

import asyncio
import socket

MOST_IDLE = 64
ACCEPTED_AT_ONCE = 16  # well under that, so that a newcomer is read before a flood pushes it out


def lengthen_queue(listener: socket.socket) -> None:
    """asyncio has one `backlog` for how many it accepts at once, and for how many the kernel lets wait."""
    listener.listen(socket.SOMAXCONN)


class WaitingRoom:
    """A connection in here is dropped after `patience_s`, or sooner if it has waited longest and the room is full."""

    def __init__(self, patience_s: float) -> None:
        self._patience_s, self._timers = patience_s, dict[asyncio.WriteTransport, asyncio.TimerHandle]()

    def enter(self, transport: asyncio.WriteTransport) -> None:
        """Entering again buys no time."""
        if transport not in self._timers:
            self._timers[transport] = asyncio.get_running_loop().call_later(self._patience_s, self._drop, transport)
        if len(self._timers) > MOST_IDLE:
            self._drop(next(iter(self._timers)))

    def leave(self, transport: asyncio.WriteTransport) -> None:
        if timer := self._timers.pop(transport, None):
            timer.cancel()

    def _drop(self, transport: asyncio.WriteTransport) -> None:
        self.leave(transport)
        transport.abort()  # closing would wait for a peer that does not read
