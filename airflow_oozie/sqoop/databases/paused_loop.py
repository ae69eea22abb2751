"""Calls an asynchronous driver from plain code, without letting it read ahead between calls."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import Any

Wait = Callable[[Awaitable[Any]], Any]


@contextlib.contextmanager
def paused_loop(timeout: float | None) -> Iterator[Wait]:
    """Gives a function that awaits one call, for at most `timeout` seconds.

    Each turn of an event loop has asyncmy take all that the server has sent, so a loop that was
    started anew for each call would pile up the table in memory. This loop turns only while a call
    is waiting for data.
    """
    calls: queue.SimpleQueue[tuple[Awaitable[Any], Future[Any]] | None] = queue.SimpleQueue()

    async def serve() -> None:
        while call := calls.get():
            work, answer = call
            try:
                async with asyncio.timeout(timeout):
                    result = await work
            except BaseException as error:  # noqa: BLE001 (the caller raises it)
                answer.set_exception(error)
            else:
                answer.set_result(result)

    def wait(work: Awaitable[Any]) -> Any:
        answer: Future[Any] = Future()
        calls.put((work, answer))
        return answer.result()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    try:
        yield wait
    finally:
        calls.put(None)
        thread.join()
