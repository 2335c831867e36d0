"""Telling a person who is away."""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request

Address = Annotated[str, Meta(max_length=4_000)]


class Occasion(Wire):
    """A reason to call a person to a session."""

    occasion_id: str
    """The same each time it is listed, so that a client can show it once."""
    session_id: str
    kind: Literal["finished", "failed", "approval", "question", "waiting"]
    """`failed`: a root session went idle after an error, a limit or a crash.

    `waiting`: a wait for a provider or a machine has lasted some minutes.
    """
    title: str
    """The session's."""
    text: str
    """The start of the reply, of the error or of what is asked."""


class Occasions(Wire):
    occasions: list[Occasion]


class NotificationOccasions(Request[Occasions]):
    """What a session calls for now: its asks, and having gone idle if it is a root.

    A stop by a person is no occasion, and there is none while somebody looks at the session.
    """

    METHOD = "notification.occasions"
    session_id: str


class DeliveryFailure(Wire):
    time: int
    cause: str


class Channel(Wire):
    """An Apprise URL. The URL itself is a secret, which no method returns."""

    channel_id: str
    service: str
    """Such as `Telegram`."""
    name: str
    failure: DeliveryFailure | None = None
    """Of the latest message, if that failed."""


class NotificationSettings(Wire):
    channels: list[Channel]
    link: str | None
    """The address of the web app, from which each message's link is made."""


class NotificationList(Request[NotificationSettings]):
    """Where notifications are sent."""

    METHOD = "notification.list"


class NotificationAdd(Request[NotificationSettings]):
    """Check and save an Apprise URL, without sending to it. One that is saved is a `conflict`."""

    METHOD = "notification.add"
    MUTATES = True
    apprise_url: Address
    name: Annotated[str, Meta(max_length=100)] = ""


class NotificationTest(Request[Channel]):
    """Send a message now. If that fails, the answer's `failure` says why."""

    METHOD = "notification.test"
    MUTATES = True
    channel_id: str


class NotificationRemove(Request[NotificationSettings]):
    """Forget an Apprise URL."""

    METHOD = "notification.remove"
    MUTATES = True
    channel_id: str


class NotificationUpdate(Request[NotificationSettings]):
    """Set `[notifications] link` in the home's `config.toml`. An empty one removes it."""

    METHOD = "notification.update"
    MUTATES = True
    link: Address
