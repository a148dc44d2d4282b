"""Your own link: frames as UDP datagrams between ports on this computer."""

import asyncio
import socket

from tocsin.comms.links import Link, Port
from tocsin.runtime import Section


class UdpSettings(Section, frozen=True):
    port: int
    peers: tuple[int, ...] = ()


class UdpLink(Link):
    settings: UdpSettings

    async def run(self, port: Port) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as self.socket:
            self.socket.setblocking(False)
            self.socket.bind(("127.0.0.1", self.settings.port))
            port.connected()
            while True:
                port.received(await asyncio.get_running_loop().sock_recv(self.socket, 4096))

    async def send(self, frame: bytes) -> None:
        for peer in self.settings.peers:
            self.socket.sendto(frame, ("127.0.0.1", peer))
