"""The two ways to a forge's REST API. Both run on the host, so no login reaches another machine."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Protocol

from covey.protocol.errors import CoveyError, ErrorDetails

SECONDS = 60
LARGEST_ANSWER = 30_000_000

_GH_VARIABLE = re.compile(r"(GH|GITHUB)_(ENTERPRISE_)?TOKEN|GH_CONFIG_DIR")
_GH_UNATTENDED = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
_GH_FORCING_A_TERMINAL = ("GH_FORCE_TTY", "CLICOLOR_FORCE")
_GH_ESCAPES = "--allow-escape-sequences"
_GH_HEAD = re.compile(rb"HTTP/\S+ (\d{3}).*?\r?\n\r?\n", re.DOTALL)


class Answer(NamedTuple):
    status: int
    headers: str
    """The raw text of the headers, or at least of `Link`."""
    body: bytes

    @property
    def has_next_page(self) -> bool:
        return 'rel="next"' in self.headers


class Transport(Protocol):
    async def send(self, path: str, body: bytes | None = None) -> Answer:
        """A GET, or with a body a POST. `path` starts at the API's root."""


def forge_error(message: str) -> CoveyError:
    return CoveyError("unavailable", message, ErrorDetails(kind="forge"))


class GiteaApi:
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._token = token

    async def send(self, path: str, body: bytes | None = None) -> Answer:
        # aiohttp is slow to import, and most runs never talk to a forge.
        import aiohttp

        from covey.common.connections import http_session
        from covey.common.proxies import proxy_for

        headers = {"Authorization": f"token {self._token}", "Content-Type": "application/json"}
        method, url = "GET" if body is None else "POST", f"{self._url}/api/v1/{path}"
        proxy = await asyncio.to_thread(proxy_for, url)
        try:
            # On a redirect to another origin, aiohttp drops the token.
            async with (
                http_session(proxy, {}, timeout=aiohttp.ClientTimeout(total=SECONDS)) as http,
                http.request(method, url, data=body, headers=headers) as response,
            ):
                content = bytearray()
                async for chunk in response.content.iter_any():
                    content += chunk
                    _check_size(content)
                return Answer(response.status, response.headers.get("Link", ""), bytes(content))
        except TimeoutError:
            raise forge_error(f"{self._url} did not answer within {SECONDS} s.") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise forge_error(f"{self._url} could not be reached: {error}") from None


class GitHubCli:
    """`gh api`, which logs in by itself. It runs in no repository, and so reads none's settings."""

    def __init__(self, host: str, shell_variables: Mapping[str, str] | None) -> None:
        self._host = host
        own = {name: it for name, it in os.environ.items() if name not in _GH_FORCING_A_TERMINAL}
        given = shell_variables or {}
        logins = {name: given[name] for name in filter(_GH_VARIABLE.fullmatch, given)}
        self._environment = own | logins | _GH_UNATTENDED

    async def send(self, path: str, body: bytes | None = None) -> Answer:
        arguments = ["api", "--include", "--hostname", self._host, path]
        if body is not None:
            arguments += ["--method", "POST", "--input", "-"]
        output, complaint = await self._run(arguments, body)
        if _GH_ESCAPES in complaint and body is None:
            # A newer gh holds back a log with colours unless it gets this, which an older refuses.
            output, complaint = await self._run([*arguments, _GH_ESCAPES], None)
        if (head := _GH_HEAD.match(output)) is None:
            raise forge_error(f"gh failed: {complaint[-1000:]}")
        return Answer(int(head[1]), head[0].decode(errors="replace"), output[head.end() :])

    async def _run(self, arguments: list[str], stdin: bytes | None) -> tuple[bytes, str]:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                "gh",
                *arguments,
                cwd="/",
                env=self._environment,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
            )
        except OSError:
            raise forge_error("GitHub needs gh. Install it, and run `gh auth login`.") from None
        try:
            output, complaint = await asyncio.wait_for(process.communicate(stdin or b""), SECONDS)
        except TimeoutError:
            raise forge_error(f"gh did not answer within {SECONDS} s.") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        _check_size(output)
        return output, complaint.decode(errors="replace").strip()


def _check_size(content: bytes | bytearray) -> None:
    if len(content) > LARGEST_ANSWER:
        raise forge_error(f"The forge sent more than {LARGEST_ANSWER:,} bytes.")
