"""The person's login to a server.

The SDK keeps the tokens in a store that all Covey processes share, and refreshes them under a lock
in that store: of many calls that find a token expired, one refreshes it and the others wait.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from mcp.client.oauth import (
    AuthContext,
    Challenge,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
)

from covey.features.mcp.sdk.http import http_client
from covey.machine.interface.mcp import Mcp, ServerConfig
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.seats import shown_machine

PERSON = "person"


class Account:
    def __init__(self, config: ServerConfig, tokens: Path, via: Mcp | None) -> None:
        if config.machine:  # It sees the requests, so it must not get the host's logins.
            tokens = tokens / "machines" / shown_machine(config.machine)
        self._config = config
        self._make_client = partial(http_client, via)
        self._store = FileOAuthStore(tokens, encryption_key=None)
        self._app = self._make_app(server_settings=self._settings)
        self._issuer = config.oauth.issuer
        self.auth = self._app.auth(config.url, user_id=PERSON)
        self.challenge: Challenge | None = None
        """The server's latest refusal, which says where to log in and for which scopes."""

    async def begin(self, redirect_uri: str) -> tuple[str, str]:
        """The `state` that the browser will bring back, and the page to send it to."""
        with self._explaining():
            request = await self.auth.start_authorization(
                self.challenge, session_id=PERSON, redirect_uri=redirect_uri
            )
        return request.state, request.url

    async def finish(self, address: str) -> None:
        with self._explaining():
            await self._app.finish_authorization(address, user_id=PERSON, session_id=PERSON)

    async def forget(self) -> None:
        with self._explaining():
            await self.auth.delete_tokens()

    def _make_app(self, **options: Any) -> OAuthApp:
        return OAuthApp(
            "Covey", store=self._store, http_client_factory=self._make_client, **options
        )

    async def _settings(self, context: AuthContext) -> ServerSettings:
        given, client = self._config.oauth, None
        if given.client_id:
            client = RegisteredClient(
                issuer=await self._find_issuer(),
                client_id=given.client_id,
                client_secret=given.client_secret,
            )
        return ServerSettings(
            client=client,
            issuer=given.issuer,
            scopes=given.scope_list,
            allow_fixed_redirect_uri=given.callback_port is not None,
        )

    async def _find_issuer(self) -> str:
        """Other programs' files name a client without saying where it is registered."""
        if self._issuer is None:
            stranger = self._make_app().auth(self._config.url, user_id="nobody")
            self._issuer = (await stranger.discover()).authorization_server.issuer
        return self._issuer

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        name = self._config.name
        try:
            yield
        except (OAuthError, ValueError) as error:
            cause = str(error)
            if isinstance(error, PreRegistrationRequiredError):
                cause = (
                    f"{error.issuer} takes only clients that were registered with it. Register "
                    'one, and give its "clientId" and "callbackPort" under "oauth" in the entry'
                )
            details = ErrorDetails(kind="MCP server", id=name)
            raise CoveyError("unavailable", f"Cannot log in to {name}: {cause}.", details) from None
