"""Making a host's request to an HTTP server, with this machine's network, proxy and trust."""

import aiohttp
from yarl import URL

from covey.common.connections import http_session
from covey.common.proxies import proxy_for
from covey.common.threads import in_thread
from covey.machine.interface.mcp import ConnectError, HttpReceiver, HttpRequest


async def send(request: HttpRequest, receiver: HttpReceiver) -> None:
    """Redirects and compression are left to the host's client."""
    proxy = await in_thread(proxy_for, request.url)
    timeout = aiohttp.ClientTimeout(sock_connect=request.connect_timeout)
    try:
        async with (
            http_session(proxy, {}, timeout=timeout, auto_decompress=False) as session,
            session.request(
                request.method,
                URL(request.url, encoded=True).with_user(None),
                headers=request.headers,
                data=request.body or None,
                allow_redirects=False,
            ) as response,
        ):
            receiver.begin(response.status, list(response.raw_headers))
            async for piece in response.content.iter_any():
                await receiver.write(piece)
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise ConnectError(str(error)) from None
    except aiohttp.ClientError as error:
        raise OSError(str(error)) from None
