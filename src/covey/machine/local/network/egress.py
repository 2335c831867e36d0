"""One command's way out of its folder's network, with the judgement of each host that it names."""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from covey.common.proxies import is_exempt, proxy_for
from covey.common.threads import in_thread
from covey.machine.interface.networks import HostAsks
from covey.machine.local.network import addresses
from covey.machine.local.network.listeners import coveys_ports
from covey.machine.local.network.tool_settings import ToolSettings
from covey.machine.local.policy.patterns import address
from covey.machine.local.policy.verdicts import AskFirst, Deny, Verdict
from covey.machine.tools import DeniedError
from covey.protocol.asks import Approval
from covey.protocol.errors import CoveyError

ANSWER_SECONDS = 30.0
"""How long a connection waits for a person. The ask outlasts it."""

_DIRECT = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_TOOL_VARIABLES = (
    "PIP_PROXY",
    "CARGO_HTTP_PROXY",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "YARN_HTTPS_PROXY",
)

_UNREACHABLE = re.compile(
    r"not resolve|name resolution|network is unreachable|EAI_AGAIN|ENETUNREACH|UnknownHostException"
    r"|lookup \S+ on \S+:53",
    re.IGNORECASE,
)


class NetworkTerms(Struct, frozen=True):
    """What holds for the connections of one session's commands."""

    session_id: str
    tools: ToolSettings
    judge: Callable[[str, bool], Verdict]
    """Takes a URL, and whether its host is known to be private. It blocks."""
    mask: Callable[[str], str]


def why_unreachable(network: bool | NetworkTerms, output: str) -> str | None:
    """Why the sandbox may have kept a command from a host, as far as its output tells."""
    if network is True or not _UNREACHABLE.search(output):
        return None
    if network is False:
        return "The sandbox has no network."
    return (
        "The sandbox reaches other machines only through the proxy in $HTTPS_PROXY, which this "
        "program seems to ignore, as ssh does. Tell it to use the proxy, or use an https:// URL."
    )


class Egress:
    """Each command has a proxy port to itself, which is how a connection is traced to it."""

    def __init__(self, entrance: list[str], port: int, terms: NetworkTerms, asks: HostAsks) -> None:
        self.entrance = entrance
        self.port = port
        self.tell: Callable[[str], None] = lambda note: None
        """Puts a note into the command's output, since few programs show what a proxy said."""
        self._terms = terms
        self._asks = asks
        self._approved: list[Approval] = []
        self._told: set[str] = set()

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """The environment variables that send the usual programs to the proxy."""
        url = f"http://127.0.0.1:{self.port}"
        variables = dict.fromkeys(_PROXY_VARIABLES, url) | {"no_proxy": _DIRECT}
        variables |= {name.upper(): value for name, value in variables.items()}
        java = " ".join(
            f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={self.port}"
            for scheme in ("http", "https")
        )
        additions = {"GRADLE_OPTS": java, "MAVEN_OPTS": java}
        if self._terms.tools.proxies:  # A tool prefers its own setting to the usual variables.
            variables |= dict.fromkeys(_TOOL_VARIABLES, url)
            sections = ["http", *(f"http.{each}" for each in self._terms.tools.git_urls)]
            settings = (f"'{section}.proxy={url}'" for section in sections)
            additions["GIT_CONFIG_PARAMETERS"] = " ".join(settings)
        for name, addition in additions.items():
            variables[name] = f"{inherited.get(name, '')} {addition}".lstrip()
        return variables | {"NODE_USE_ENV_PROXY": "1"}

    async def find_way(self, url: str) -> tuple[list[str], str | None]:
        """The judged addresses of a URL's host, and the upstream proxy if there is one.

        Raises `PermissionError` if it is refused, and another `OSError` if it is not found.
        """
        host, port = address(url)
        is_private = addresses.is_plainly_private(host)
        await self._require(url, is_private)
        found = await addresses.look_up(host)
        if port in coveys_ports() and any(map(addresses.is_of_this_machine, found)):
            raise self._refusal(f"Port {port} is Covey's own, and closed to commands.")
        if not is_private and any(map(addresses.is_private, found)):
            await self._require(url, True)
        try:
            upstream = await in_thread(self._upstream, url, found)
        except CoveyError as error:
            raise OSError(error.message) from None
        if not found and not upstream:
            raise OSError(f"the host {host} was not found")
        return found, upstream

    def _upstream(self, url: str, found: list[str]) -> str | None:
        named = self._terms.tools.shell_proxies
        if named.keys() - {"no"}:
            return proxy_for(url, named)
        # One tool's proxy is unlikely to be meant for another's mirror on the local network.
        if any(map(addresses.is_private, found)) or is_exempt(address(url)[0], named):
            return None
        return next(iter(self._terms.tools.proxies), None)

    async def _require(self, url: str, is_private: bool) -> None:
        verdict = await in_thread(self._terms.judge, url, is_private)
        if isinstance(verdict, Deny):
            raise self._refusal(f"The sandbox refused {address(url)[0]}. {verdict.reason}")
        if isinstance(verdict, AskFirst) and verdict.approval not in self._approved:
            await self._ask(verdict.approval)
            self._approved.append(verdict.approval)

    async def _ask(self, approval: Approval) -> None:
        session_id, target = self._terms.session_id, self._terms.mask(approval.target)
        if target != approval.target:
            approval = replace(approval, target=target, rules=[])
        try:
            decision = await self._asks.ask(session_id, approval)
        except (DeniedError, CoveyError) as error:
            raise self._refusal(f"The sandbox refused {target}. {error}") from None
        if decision is None:
            self._note(f"The user is being asked to allow {target}. {approval.why}")
            with suppress(TimeoutError, CoveyError):
                async with asyncio.timeout(ANSWER_SECONDS):
                    decision = await self._asks.answer(session_id, approval)
        if decision is None:
            raise self._refusal(f"No answer about {target} has come yet. Try again once it has.")
        if decision.decision == "deny":
            reason = f" Their reason: {decision.reason}" if decision.reason else ""
            raise self._refusal(f"The user denied {target}.{reason}")
        self._note(f"The user allowed {target}.")

    def _refusal(self, note: str) -> PermissionError:
        self._note(note)
        return PermissionError(note)

    def _note(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            self.tell(self._terms.mask(note))
