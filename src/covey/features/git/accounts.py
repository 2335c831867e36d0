"""The forges that the person has added, and which of them a remote's address leads to.

An agent can change a remote's address. So a login is only ever used at the address for which the
person gave it, and a remote merely chooses among those.
"""

import asyncio
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from covey.features.git.forges import Forge, Gitea, GitHub, check_login
from covey.features.git.transports import GiteaApi, GitHubCli, Transport, forge_error
from covey.host.table import Context, handles
from covey.machine.interface.repositories import Remotes
from covey.protocol.errors import invalid, not_found
from covey.protocol.methods import pulls as api
from covey.protocol.methods.request import Done
from covey.settings.config import ForgeConfig
from covey.settings.settings import Settings

_GITHUB = ForgeConfig("github", "https://github.com")
_BUILT_IN = {"github.com": _GITHUB, "ssh.github.com": _GITHUB}
_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^/@]*@)?(?P<host>[\w.-]+|\[[0-9a-f:]+\])(?::(?!//)|/)(?:.*/)?"
    r"(?P<repository>\w[\w.-]*/(?!\.\.?(?:\.git)?/?$)[\w.-]+?)(?:\.git)?/?"
)


class Address(NamedTuple):
    host: str
    repository: str


class Accounts:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._secrets = settings.secrets

    def locate(self, urls: list[str]) -> Address | None:
        """`urls` are spellings of one remote. One on a known forge is preferred to the first."""
        found = filter(None, (_REMOTE.fullmatch(url) for url in urls if ":" in url))
        addresses = [Address(it["host"].strip("[]").lower(), it["repository"]) for it in found]
        known = [address for address in addresses if self.knows(address.host)]
        return next(iter(known or addresses), None)

    def base_of(self, remotes: Remotes, field: str | None = None) -> Address:
        """The repository that has the issues, and into which pull requests go."""
        if address := self.locate(remotes.base_urls):
            return address
        raise invalid("The repository has no remote on a forge.", field=field)

    def push_target_of(self, remotes: Remotes) -> Address:
        """The repository to which the person pushes, which may be a fork."""
        return self.locate(remotes.push_urls) or self.base_of(remotes)

    def knows(self, host: str) -> bool:
        return host in _BUILT_IN or host in self._settings.config().forges

    def config(self, host: str) -> ForgeConfig:
        if config := (_BUILT_IN | self._settings.config().forges).get(host):
            return config
        raise invalid(f"Covey knows no forge at {host}. Add it with `covey forge add`.")

    async def open(self, address: Address, shell_variables: Mapping[str, str] | None) -> Forge:
        config = self.config(address.host)
        token = await asyncio.to_thread(self._secrets.get, _secret_name(config))
        if config.kind == "gitea" and not token:
            raise forge_error(f"There is no token for {config.url}. Run `covey forge add`.")
        transport = _transport(config, token or "", shell_variables)
        kind = Gitea if config.kind == "gitea" else GitHub
        return kind(transport, config.url, address.repository)

    @handles(api.ForgeList)
    async def listing(self, ctx: Context[api.KnownForges], _: api.ForgeList) -> api.KnownForges:
        forges = self._settings.config().forges
        return api.KnownForges(
            [api.KnownForge(host, it.kind, it.url) for host, it in forges.items()]
        )

    @handles(api.ForgeAdd)
    async def add(self, ctx: Context[api.KnownForge], request: api.ForgeAdd) -> api.KnownForge:
        url, token = request.url.strip().rstrip("/"), request.token.strip()
        try:
            config = msgspec.convert({"kind": request.kind, "url": url}, ForgeConfig)
            host = (request.host or urlsplit(url).hostname or "").strip().lower()
        except ValueError:
            host = ""
        if not host:
            message = "Give the forge's address, such as https://git.example.com, without a login."
            raise invalid(message, field="$.url")
        if bool(token) != (config.kind == "gitea"):
            raise invalid("A Gitea needs a token, and GitHub uses gh's login.", field="$.token")
        await check_login(_transport(config, token, None))
        await asyncio.to_thread(self._save, host, config, token)
        return api.KnownForge(host, config.kind, url)

    @handles(api.ForgeRemove)
    async def remove(self, ctx: Context[Done], request: api.ForgeRemove) -> Done:
        host, forges = request.host, self._settings.config().forges
        if (config := forges.get(host)) is None:
            raise not_found("forge", host)

        def forget() -> str:
            token = self._secrets.get(_secret_name(config))
            self._settings.edit_config({("forges", host): None})
            if [it.url for it in forges.values()].count(config.url) == 1:
                self._secrets.remove(_secret_name(config))
            return token or ""

        token = await asyncio.to_thread(forget)
        ctx.undo = lambda: asyncio.to_thread(self._save, host, config, token)
        return Done()

    def _save(self, host: str, config: ForgeConfig, token: str) -> None:
        if token:
            self._secrets.set(_secret_name(config), token)
        table = ("forges", host)
        self._settings.edit_config({(*table, "kind"): config.kind, (*table, "url"): config.url})


def _secret_name(config: ForgeConfig) -> str:
    return f"forge:{config.url}"


def _transport(
    config: ForgeConfig, token: str, shell_variables: Mapping[str, str] | None
) -> Transport:
    if config.kind == "gitea":
        return GiteaApi(config.url, token)
    return GitHubCli(urlsplit(config.url).netloc, shell_variables)
