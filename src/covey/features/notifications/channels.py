"""The person's Apprise URLs. They are kept as secrets, and a separate file lists the channels.

Apprise is slow to import and it blocks, so it runs only on threads.
"""

import asyncio
import logging
import re
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import unquote

from covey.common.threads import in_thread
from covey.protocol.base import now
from covey.protocol.errors import conflict, invalid, not_found
from covey.protocol.methods.notifications import Channel, DeliveryFailure
from covey.settings.settings import Settings
from covey.settings.storage import JsonFile

if TYPE_CHECKING:
    from apprise import Apprise

SEND_SECONDS = 20

_URL_PART = re.compile(r"[^/:@?&=#,\s]{3,}")

URL_GONE = "Its URL is gone. Remove it, and add it again."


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
        service_timeout=0,  # With a time-out, Apprise would send from threads of its own.
    )
    return apprise.Apprise(url, asset=asset)


def _without_parts_of(url: str, text: str) -> str:
    """Any part may be the secret: a token, a topic, or what looks like a host."""
    address = url.partition("://")[2]
    parts = {form for part in _URL_PART.findall(address) for form in (part, unquote(part))}
    for part in sorted(parts, key=len, reverse=True):
        text = re.sub(re.escape(part), "…", text, flags=re.IGNORECASE)
    return text


class Channels:
    """`add` and `remove` block."""

    def __init__(self, settings: Settings) -> None:
        self._secrets = settings.secrets
        self._path = settings.home.path / "notifications.json"
        remedy = "Mend the file, or delete it."
        self._file = JsonFile(settings.home, self._path, list[Channel], remedy)

    def exist(self) -> bool:
        """Cheap, and never fails: without channels, the file is missing or empty."""
        try:
            return self._path.stat().st_size > 0
        except OSError:
            return False

    def all(self) -> list[Channel]:
        return self._file.read()

    def find(self, channel_id: str) -> Channel | None:
        return next((each for each in self.all() if each.channel_id == channel_id), None)

    def get(self, channel_id: str) -> Channel:
        if channel := self.find(channel_id):
            return channel
        raise not_found("channel", channel_id)

    def add(self, url: str, name: str) -> None:
        new = Channel(secrets.token_hex(4), service_of(url), name)
        self._secrets.set(_secret_name(new), url)
        with self._file.editing() as channels:
            twin = next((each for each in channels if self._url_of(each) == url), None)
            if twin is None:
                channels.append(new)
        if twin:
            self._secrets.remove(_secret_name(new))
            raise conflict("This URL is saved already.", "channel", twin.channel_id)

    def remove(self, channel_id: str) -> Callable[[], None]:
        """Returns the function that adds it again, which blocks too."""
        channel = self.get(channel_id)
        url = self._url_of(channel)
        self._secrets.remove(_secret_name(channel))
        with self._file.editing() as channels:
            channels[:] = [each for each in channels if each.channel_id != channel_id]
        return lambda: self.add(url, channel.name) if url else None

    async def send(self, channel: Channel, title: str, body: str) -> str | None:
        """Keeps, and returns, the cause of a failure."""
        url = self._url_of(channel)
        cause = await push(url, title, body) if url else URL_GONE
        await asyncio.to_thread(self._keep_outcome, channel, cause)
        return cause

    def _keep_outcome(self, channel: Channel, cause: str | None) -> None:
        with self._file.editing() as channels:
            for each in channels:
                if each.channel_id == channel.channel_id:
                    each.failure = DeliveryFailure(now(), cause) if cause else None

    def _url_of(self, channel: Channel) -> str | None:
        return self._secrets.get(_secret_name(channel))


def _secret_name(channel: Channel) -> str:
    return f"apprise:{channel.channel_id}"
