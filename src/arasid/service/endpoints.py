"""The sockets that `serve` listens on and connects to."""

import asyncio
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from arasid.errors import ArasidError, require


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int

    def __post_init__(self) -> None:
        require(0 <= self.port < 2**16, f"port {self.port} is outside 0-65535")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @staticmethod
    def parse(uri: str) -> "Endpoint":
        """The host may not be left out, since that commonly means every address of the machine."""
        form = f"a Wyoming address is tcp://HOST:PORT, not {uri!r}"
        try:
            parts = urlsplit(uri)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise ArasidError(form) from None
        if parts.scheme != "tcp" or not host or port is None or "@" in parts.netloc or parts.path.strip("/"):
            raise ArasidError(form)
        return Endpoint(host, port)

    def bind(self) -> socket.socket:
        try:
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise ArasidError(f"cannot listen on {self}: {(error.strerror or '').partition(' (while')[0]}") from None
        # Connections inherit this. Without it, a reply written in two parts waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    async def connect(self, patience_s: float) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        async with asyncio.timeout(patience_s):
            return await asyncio.open_connection(self.host, self.port)
