"""Links that sign one more device in, with their QR codes."""

from starlette.requests import Request
from starlette.responses import Response

from covey.doors.http.authentication import TICKET_SECONDS, Authentication
from covey.doors.http.messages import json_response
from covey.doors.http.site import Site
from covey.protocol.base import Wire


class PairingLink(Wire):
    url: str
    """The host's address, with no secret in it."""
    link: str
    image: str
    """The link's QR code, as a `data:` URL."""


class Pairing(Wire):
    ticket: str
    """It stands for the caller's token, once and for `seconds`. All the links hold it."""
    seconds: int
    links: list[PairingLink]
    """Empty if no other device can reach this host."""


async def pair(authentication: Authentication, site: Site, request: Request) -> Response:
    import segno

    ticket = await authentication.issue_ticket(request)
    links = []
    for url in site.outside_urls(request.headers):
        link = f"{url}?token={ticket}"
        links.append(PairingLink(url, link, segno.make_qr(link).svg_data_uri(light="#fff")))
    return json_response(Pairing(ticket, TICKET_SECONDS, links))
