"""Passes TCP connections on to a Unix socket, late. Arguments: port, socket, seconds for a round trip."""

import asyncio
import sys

PORT, SOCKET, DELAY = int(sys.argv[1]), sys.argv[2], float(sys.argv[3]) / 2


async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    loop = asyncio.get_running_loop()
    while data := await reader.read(1 << 20):
        loop.call_later(DELAY, writer.write, data)
    loop.call_later(DELAY, writer.close)


async def connect(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
    from_server, to_server = await asyncio.open_unix_connection(SOCKET)
    await asyncio.gather(pass_on(from_client, to_server), pass_on(from_server, to_client), return_exceptions=True)


async def main() -> None:
    await (await asyncio.start_server(connect, "127.0.0.1", PORT)).serve_forever()


asyncio.run(main())
