"""Synthetic photos over HTTP on loopback: another one for every path."""

import asyncio
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PIL import Image


@contextmanager
def photo_server(latency: float, side: int = 256) -> Iterator[str]:
    buffer = io.BytesIO()
    Image.effect_noise((side, side), 20).convert("RGB").save(buffer, "JPEG")

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(latency)
                photo = buffer.getvalue() + request.split()[1]  # Decoders ignore what follows the picture.
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(photo), photo))
        writer.close()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0, backlog=512))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(server.close)
