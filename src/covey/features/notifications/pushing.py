"""Apprise. It is slow to import and it blocks, so it runs only on threads."""

import asyncio
import logging
import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from covey.common.threads import in_thread
from covey.protocol.errors import invalid

if TYPE_CHECKING:
    from apprise import Apprise

SEND_SECONDS = 20

_URL_PART = re.compile(r"[^/:@?&=#,\s]{3,}")


def service_of(url: str) -> str:
    """The name of the service behind a URL. The error for a wrong one does not quote it."""
    services = _load(url)
    if len(services) != 1:
        raise invalid(
            "Apprise cannot use this URL. Give one, with all the parts that its service needs, "
            "such as ntfys://HOST/TOPIC or tgram://BOT_TOKEN/CHAT_ID.",
            field="$.appriseUrl",
        )
    return str(services[0].service_name)


async def push(url: str, title: str, body: str) -> str | None:
    """Send a message. Returns why that failed, if it did."""
    try:
        return await asyncio.wait_for(in_thread(_send, url, title, body), SEND_SECONDS)
    except TimeoutError:
        return f"The service did not answer within {SEND_SECONDS} s."


def _send(url: str, title: str, body: str) -> str | None:
    services = _load(url)
    with services.notify(body, title, body_format="text") as result:
        if result:
            return None
        causes = dict.fromkeys(entry.message for entry in result.logs())
    return _without_parts_of(url, " ".join(causes)) or "The service did not take the message."


def _load(url: str) -> "Apprise":
    import apprise

    # What it logs can quote a URL.
    logging.getLogger("apprise").propagate = False
    asset = apprise.AppriseAsset(
        app_id="Covey",
        app_desc="Covey",
        image_url_mask="",
        image_url_logo="",
        service_timeout=0,  # with one, Apprise sends from a pool of its own
    )
    return apprise.Apprise(url, asset=asset)


def _without_parts_of(url: str, text: str) -> str:
    """Any part may be the secret: a token, a topic, or what looks like a host."""
    address = url.partition("://")[2]
    parts = {form for part in _URL_PART.findall(address) for form in (part, unquote(part))}
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(re.escape(part), "…", text, flags=re.IGNORECASE)
    return text
