"""Just enough HTTP/1.1, served from a background thread."""

import asyncio
import json
import socket
import threading
from http.client import responses

_BACKLOG = 4096
_READ_BUFFER = 1 << 22


def response(status, payload, content_type, headers=None):
    extra = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
    head = (
        f"HTTP/1.1 {status} {responses.get(status, 'Error')}\r\n"
        f"content-type: {content_type}\r\ncontent-length: {len(payload)}\r\n{extra}\r\n"
    )
    return head.encode() + payload


def json_response(status, body, headers=None):
    return response(status, json.dumps(body).encode(), "application/json", headers)


async def client_waits(reader, seconds):
    """Sleep, but return False as soon as the client hangs up, so that it stops counting as in flight."""
    try:
        async with asyncio.timeout(seconds):
            await reader.read()
    except TimeoutError:
        return True
    return False


class Listener:
    """`handle(method, target, headers, raw, reader)` gives the bytes to send, or None to hang up."""

    def __init__(self, handle):
        self._handle = handle
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=_BACKLOG)
        self.port = self._socket.getsockname()[1]
        self._connections = set()
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="stand-in", daemon=True)
        self._thread.start()

    def close(self):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _run(self):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self):
        server = await asyncio.start_server(self._accept, sock=self._socket, backlog=_BACKLOG, limit=_READ_BUFFER)
        await self._stopping.wait()
        server.close()

    def _accept(self, reader, writer):
        # Our own task: on Python 3.11, start_server logs an error when one of its tasks is cancelled.
        task = asyncio.create_task(self._converse(reader, writer))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.transport.abort())

    async def _converse(self, reader, writer):
        try:
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                method, target, headers = _parse_head(await reader.readuntil(b"\r\n\r\n"))
                raw = await reader.readexactly(int(headers.get("content-length", 0)))
                answer = await self._handle(method, target, headers, raw, reader)
                if answer is None:
                    return
                writer.write(answer)
                await writer.drain()
        except (OSError, asyncio.IncompleteReadError):
            return  # Tests kill clients in mid-request on purpose.


def _parse_head(head):
    first, *lines = head[:-4].decode("latin-1").split("\r\n")
    method, target, _ = first.split(" ", 2)
    pairs = (line.partition(":") for line in lines)
    return method, target, {name.lower(): value.strip() for name, _, value in pairs}
