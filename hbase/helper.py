"""The parts of scripts/hbase that bash cannot do portably. Standard library only."""

from __future__ import annotations

import fcntl
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

PROBE_TABLE = b"adtarget_startup_probe"

STOP, BOOL, STRING, STRUCT, MAP, LIST = 0, 2, 11, 12, 13, 15
NUMBERS = {BOOL: "?", 3: "b", 4: "d", 6: "h", 8: "i", 10: "q"}
CALL, REPLY = 0x80010001, 0x80010002


class Thrift:
    """A minimal client for HBase's Thrift 1 service: binary protocol, unframed."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.input = connection.makefile("rb")

    def call(self, method: str, *args: bytes | list[bytes]) -> Any:
        """Call a method. A list argument stands for column families with these names."""
        message = struct.pack(">I", CALL) + self.string(method.encode()) + bytes(4)
        for field, arg in enumerate(args, 1):
            if isinstance(arg, bytes):
                message += struct.pack(">bh", STRING, field) + self.string(arg)
            else:
                message += struct.pack(">bhbi", LIST, field, STRUCT, len(arg))
                for family in arg:
                    message += struct.pack(">bh", STRING, 1) + self.string(family) + bytes([STOP])
        self.connection.sendall(message + bytes([STOP]))

        kind, _name, _sequence = self.number("I"), self.read(STRING), self.number("i")
        reply = self.read(STRUCT)
        result = reply.pop(0, None)
        if kind != REPLY or reply:
            raise OSError(f"{method}: {str(reply)[:300]}")
        return result

    @staticmethod
    def string(value: bytes) -> bytes:
        return struct.pack(">i", len(value)) + value

    def number(self, code: str) -> Any:
        size = struct.calcsize(">" + code)
        data = self.input.read(size)
        if len(data) < size:
            raise OSError("Thrift closed the connection")
        return struct.unpack(">" + code, data)[0]

    def read(self, kind: int) -> Any:
        if kind == STRING:
            return self.input.read(self.number("i"))
        if kind == LIST:
            item = self.number("b")
            return [self.read(item) for _ in range(self.number("i"))]
        if kind == MAP:
            key, value = self.number("b"), self.number("b")
            return [(self.read(key), self.read(value)) for _ in range(self.number("i"))]
        if kind == STRUCT:
            fields = {}
            while (item := self.number("b")) != STOP:
                field = self.number("h")
                fields[field] = self.read(item)
            return fields
        return self.number(NUMBERS[kind])


def probe(hbase: Thrift) -> None:
    """Create and drop a table, then read from every region of every enabled table."""
    if PROBE_TABLE not in hbase.call("getTableNames"):
        hbase.call("createTable", PROBE_TABLE, [b"f:"])
    if hbase.call("isTableEnabled", PROBE_TABLE):
        hbase.call("disableTable", PROBE_TABLE)
    hbase.call("deleteTable", PROBE_TABLE)
    for table in hbase.call("getTableNames"):
        if hbase.call("isTableEnabled", table):
            for region in hbase.call("getTableRegions", table):
                hbase.call("getRow", table, region.get(1) or b"\0")


def wait(what: str, host: str, port: str, seconds: str) -> None:
    """Wait for the "port" to open, or for the "tables" behind it to be usable."""
    address = ("127.0.0.1" if host == "0.0.0.0" else host, int(port))
    deadline = time.monotonic() + float(seconds)
    while True:
        try:
            with socket.create_connection(address, max(deadline - time.monotonic(), 1)) as link:
                if what == "tables":
                    probe(Thrift(link))
            return
        except OSError as error:
            if time.monotonic() > deadline:
                sys.exit(str(error))
            time.sleep(0.25)


def bind(host: str, port: str) -> None:
    """Print the port if it is free (0 picks one), allowing a killed process time to release it."""
    for _ in range(10):
        try:
            with socket.create_server((host, int(port))) as server:
                print(server.getsockname()[1])
            return
        except OSError as error:
            reason = error.strerror
            time.sleep(0.1)
    sys.exit(reason)


def site(*settings: str) -> None:
    """Print hbase-site.xml from the name=value lines on stdin, then the arguments."""
    lines = [line.strip() for line in sys.stdin if line.strip() and not line.startswith("#")]
    properties = dict(escape(line).split("=", 1) for line in [*lines, *settings])
    print("<configuration>")
    for name, value in properties.items():
        print(f"  <property><name>{name}</name><value>{value}</value></property>")
    print("</configuration>")


def spawn(log: str, *command: str) -> None:
    """Start a command in its own session, holding none of the caller's files; print its pid."""
    with Path(log).open("wb") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    print(process.pid)


def lock(descriptor: str) -> None:
    """Lock an inherited file. The lock lasts until the calling shell closes it."""
    fcntl.flock(int(descriptor), fcntl.LOCK_EX)


if __name__ == "__main__":
    commands: dict[str, Any] = {f.__name__: f for f in (wait, bind, site, spawn, lock)}
    commands[sys.argv[1]](*sys.argv[2:])
