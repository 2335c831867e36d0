"""Finding out who sent a request, and signing browsers in."""

import asyncio
import time
from collections.abc import Mapping

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from covey.doors.http.messages import CarrierError
from covey.doors.http.pages import link_refused
from covey.doors.http.site import Site, addressed_to
from covey.doors.http.tokens import device_name
from covey.host.access import SIGN_IN_SECONDS, Access, Caller, new_secret
from covey.host.actor import Actor
from covey.protocol.errors import CoveyError, ErrorDetails, forbidden

DELAY_STEP_SECONDS = 0.1
LONGEST_DELAY_SECONDS = 2.0
FAILURES_KEPT_SECONDS = 60
TICKET_SECONDS = 300


class Tickets:
    """Stand-ins for a token that sign one browser in, for a link that others may see afterwards."""

    def __init__(self) -> None:
        self._tokens: dict[str, str] = {}

    def issue(self, token: str) -> str:
        ticket = new_secret()
        self._tokens[ticket] = token
        asyncio.get_running_loop().call_later(TICKET_SECONDS, self._tokens.pop, ticket, None)
        return ticket

    def redeem(self, ticket_or_token: str) -> str:
        return self._tokens.pop(ticket_or_token, ticket_or_token)


class Authentication:
    def __init__(self, access: Access, site: Site, tickets: Tickets) -> None:
        self._access = access
        self._site = site
        self._tickets = tickets
        self._failures = 0
        self._last_failure = 0.0

    async def caller(self, request: Request) -> Caller:
        """Raises a 401 without a valid token, and a 403 for a request from a foreign page."""
        bearer, cookie = _bearer(request), _cookie(request)
        self._site.check_origin(request.headers, needs_proof=bool(cookie and not bearer))
        secret = bearer or cookie
        if not secret:
            raise _unauthorized("This needs a token, sent as `Authorization: Bearer TOKEN`.")
        if caller := await self._access.identify(secret):
            return caller
        await self._slow_down()
        raise _unauthorized("The token is wrong, revoked, or from an earlier start of the host.")

    async def admits(self, caller: Caller) -> bool:
        return await self._access.admits(caller)

    async def sign_in(self, request: Request) -> Response:
        """Trade the link's token for a cookie, and take it out of the address bar."""
        # Relative, so that it holds under a proxy's sub-path. The browser keeps the fragment.
        onward = RedirectResponse("./", 303, {"Cache-Control": "no-store"})
        token = self._tickets.redeem(request.query_params["token"].strip())
        if (cookie := _cookie(request)) and await self._access.identify(cookie):
            return onward
        caller = await self._access.identify(token)
        if caller is None:
            await self._slow_down()
            return link_refused()
        address = request.client.host if request.client else ""
        name = device_name(request.headers.get("user-agent", ""), address)
        onward.set_cookie(
            _cookie_name(request),
            await self._access.sign_in(caller, name),
            max_age=SIGN_IN_SECONDS,
            path=None,  # the folder of the link, which may be a proxy's sub-path
            secure=self._site.is_https(request.headers),
            httponly=True,
            samesite="strict",
        )
        return onward

    async def issue_ticket(self, request: Request) -> str:
        """For a link that signs one browser in on the caller's authority."""
        await self.caller(request)
        return self._tickets.issue(_bearer(request) or _cookie(request) or "")

    async def _slow_down(self) -> None:
        """Only failures wait, so that nobody can lock the owner out."""
        if time.monotonic() - self._last_failure > FAILURES_KEPT_SECONDS:
            self._failures = 0
        self._failures += 1
        self._last_failure = time.monotonic()
        await asyncio.sleep(min(self._failures * DELAY_STEP_SECONDS, LONGEST_DELAY_SECONDS))


class ScriptAuthentication:
    """It knows only the tokens of the scripts that are running, and none of a person's."""

    def __init__(self, actors: Mapping[str, Actor]) -> None:
        self._actors = actors

    async def caller(self, request: Request) -> Caller:
        if actor := self._actors.get(_bearer(request) or ""):
            return Caller(f"script of {actor.session_id}", actor)
        refusal = forbidden("This token belongs to no script that is running.", "token", "")
        raise CarrierError(401, refusal)

    async def admits(self, caller: Caller) -> bool:
        return caller.actor in self._actors.values()


def _bearer(request: Request) -> str | None:
    """Any other scheme is meant for a proxy in front."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    # Starlette reads headers as Latin-1, but clients send a token of the person's own as UTF-8.
    text = token.encode("latin-1").strip().decode(errors="replace")
    return text if scheme.lower() == "bearer" else None


def _cookie(request: Request) -> str | None:
    return request.cookies.get(_cookie_name(request))


def _cookie_name(request: Request) -> str:
    """A browser shares its cookies among all ports of a machine."""
    _, port = addressed_to(request.headers)
    return f"covey-{port}" if port else "covey"


def _unauthorized(message: str) -> CarrierError:
    hint = (
        "`covey token` makes one for a program; a browser opens the link that `covey web` prints."
    )
    error = CoveyError("forbidden", f"{message} {hint}", ErrorDetails(kind="token"))
    return CarrierError(401, error)
