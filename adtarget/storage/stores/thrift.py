"""Connections to HBase's Thrift servers: pooling, timeouts, and retries where they are safe."""

import re
import select
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import count
from typing import Any

import happybase
from thriftpy2.protocol.cybin import ProtocolError  # type: ignore[attr-defined]
from thriftpy2.protocol.exc import TProtocolException
from thriftpy2.thrift import TException
from thriftpy2.transport import TTransportException

from adtarget.domain.settings import HBaseAddress
from adtarget.storage.stores.base import R, StoreUnavailable

TIMEOUT_SECONDS = 5.0


class Refused(StoreUnavailable):
    """Thrift answered with an error from HBase, which may itself be down."""

    def __init__(self, address: HBaseAddress, error: Any) -> None:
        message = getattr(error, "message", None) or b""
        self.trace = message.decode(errors="replace") if isinstance(message, bytes) else message
        cause = re.sub(r"(\w+\.){3,}", "", self.trace.strip().partition("\n")[0])[:300]
        super().__init__(f"HBase at {address} failed: {cause or type(error).__name__}")


class _NotSent(StoreUnavailable):
    """The call never left this process, so any other server may take it."""


class _Dropped(StoreUnavailable):
    """The connection broke after the call was sent."""


class _Server:
    def __init__(self, address: HBaseAddress, host: str, port: int) -> None:
        self._address, self._host, self._port = address, host, port
        self._idle: deque[happybase.Connection] = deque()
        self._has_peers = len(address.servers) > 1
        self._has_answered = self._stalled = False
        self._probing = threading.Lock()

    def call(self, work: Callable[[happybase.Connection], R], timeout: float) -> R:
        if not self._stalled:
            return self._call(work, timeout)
        # While a server is frozen one call waits on it and the rest fail at once.
        # Otherwise every thread would soon be waiting, and none left to answer pushes.
        if not self._probing.acquire(blocking=False):
            raise _NotSent(f"{self} is not answering")
        if self._has_peers:
            threading.Thread(target=self._probe, daemon=True).start()
            raise _NotSent(f"{self} is not answering")
        try:
            return self._call(work, timeout)
        finally:
            self._probing.release()

    def _probe(self) -> None:
        """Where another server can take the calls, none is risked on this one."""
        try:
            self._call(lambda connection: connection.tables(), TIMEOUT_SECONDS)
        except StoreUnavailable:
            time.sleep(1)
        finally:
            self._probing.release()

    def _mismatch(self) -> str:
        if self._has_answered:
            return ""
        return (
            f". If it is up, it may not use the {self._address.transport} transport and the"
            f" {self._address.protocol} protocol: for one started with --framed or --compact,"
            " add ?transport=framed&protocol=compact, or the one that applies, to ADTARGET_STORE"
        )

    def _call(self, work: Callable[[happybase.Connection], R], timeout: float) -> R:
        connection = self._connection(timeout)
        try:
            result = work(connection)
        except TimeoutError as error:
            connection.close()
            self._stalled = self._stalled or self._has_peers or timeout >= TIMEOUT_SECONDS
            raise StoreUnavailable(
                f"{self} did not answer within {timeout:.2g} s{self._mismatch()}"
            ) from error
        except (TTransportException, TProtocolException, ProtocolError, OSError) as error:
            connection.close()
            raise _Dropped(f"{self} closed the connection{self._mismatch()}") from error
        except TException as error:
            connection.close()
            raise Refused(self._address, error) from error
        self._has_answered, self._stalled = True, False
        self._idle.append(connection)
        return result

    def _connection(self, timeout: float) -> happybase.Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._connect(timeout)
            # Thrift closes idle sockets. Seen now, that costs no retry, which a write cannot have.
            closed = select.poll()
            closed.register(connection.socket, select.POLLIN)
            if not closed.poll(0):
                connection.socket.settimeout(timeout)
                return connection
            connection.close()

    def _connect(self, timeout: float) -> happybase.Connection:
        try:
            connection = happybase.Connection(
                self._host,
                self._port,
                timeout=timeout * 1000,
                table_prefix=self._address.namespace,
                table_prefix_separator=":",
                transport=self._address.transport,
                protocol=self._address.protocol,
            )
        except TTransportException as error:
            raise _NotSent(f"cannot connect to {self}; is it running?") from error
        connection.socket = connection.transport.sock
        return connection

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def __str__(self) -> str:
        return f"HBase's Thrift server at {self._host}:{self._port}"


class Pool:
    """Connects on first use, and so after any fork."""

    def __init__(self, address: HBaseAddress) -> None:
        self._servers = [_Server(address, host, port) for host, port in address.servers]
        self._turns = count()

    def call(
        self,
        work: Callable[[happybase.Connection], R],
        *,
        repeatable: bool,
        timeout: float = TIMEOUT_SECONDS,
    ) -> R:
        """Run `work`, and again after a broken connection only if it is `repeatable`."""
        deadline = time.monotonic() + timeout
        first = next(self._turns)
        last = first + len(self._servers)
        for turn in count(first):
            try:
                return self._servers[turn % len(self._servers)].call(work, timeout)
            except (_NotSent, _Dropped) as error:
                timeout = deadline - time.monotonic()
                safe = repeatable or isinstance(error, _NotSent)
                if not safe or turn == last or timeout < 0.005:
                    raise
        raise AssertionError

    def close(self) -> None:
        for server in self._servers:
            server.close()
