"""The loop that reads MySQL's rows takes nothing from the server that was not asked for."""

import asyncio
import socket

import pytest

from airflow_oozie.sqoop.databases.paused_loop import paused_loop


def test_nothing_is_read_while_calls_are_answered_from_what_has_come():
    received = bytearray()

    class Greedy(asyncio.Protocol):
        data_received = received.extend

    async def connect():
        return await asyncio.get_running_loop().create_connection(Greedy, sock=client)

    async def size():
        return len(received)

    async def close():
        transport.close()

    server, client = socket.socketpair()
    with server, paused_loop(None) as wait:
        transport, _ = wait(connect())
        server.sendall(b"rows")
        assert [wait(size()) for _ in range(3)] == [0, 0, 0]
        wait(asyncio.sleep(0.01))
        assert wait(size()) == 4
        wait(close())


def test_a_call_that_takes_too_long_fails_and_the_next_one_works():
    with paused_loop(0.05) as wait:
        with pytest.raises(TimeoutError):
            wait(asyncio.Event().wait())
        assert wait(asyncio.sleep(0, "done")) == "done"
