"""The person's Apprise URLs. Each is among the secrets; what may be shown is in a file apart."""

import asyncio
import secrets

from covey.features.notifications.pushing import push, service_of
from covey.protocol.base import now
from covey.protocol.errors import conflict, not_found
from covey.protocol.methods.notifications import Channel, DeliveryFailure
from covey.settings.settings import Settings
from covey.settings.storage import JsonFile

URL_GONE = "Its URL is gone. Remove it, and add it again."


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

    def remove(self, channel_id: str) -> None:
        self._secrets.remove(_secret_name(self.get(channel_id)))
        with self._file.editing() as channels:
            channels[:] = [each for each in channels if each.channel_id != channel_id]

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
