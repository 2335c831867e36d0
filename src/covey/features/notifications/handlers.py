"""Telling a person who is away."""

import asyncio
import re

from covey.features.notifications.feature import Notifications
from covey.host.services import Services
from covey.host.table import Context, handles
from covey.protocol.errors import invalid
from covey.protocol.methods.notifications import (
    Channel,
    NotificationAdd,
    NotificationList,
    NotificationOccasions,
    NotificationRemove,
    NotificationSettings,
    NotificationTest,
    NotificationUpdate,
    Occasions,
)

_PLAIN_ADDRESS = re.compile(r"https?://[^\s/?#@]+(/[^\s?#]*)?")


@handles(NotificationOccasions)
async def list_occasions(ctx: Context[Occasions], request: NotificationOccasions) -> Occasions:
    return Occasions(await ctx.host.feature(Notifications).unseen(request.session_id))


@handles(NotificationList)
async def list_channels(
    ctx: Context[NotificationSettings], request: NotificationList
) -> NotificationSettings:
    return _settings(ctx.host)


@handles(NotificationAdd)
async def add(ctx: Context[NotificationSettings], request: NotificationAdd) -> NotificationSettings:
    channels = ctx.host.feature(Notifications).channels
    await asyncio.to_thread(channels.add, request.apprise_url.strip(), request.name.strip())
    return _settings(ctx.host)


@handles(NotificationTest)
async def send_test(ctx: Context[Channel], request: NotificationTest) -> Channel:
    notifications = ctx.host.feature(Notifications)
    await notifications.courier.send_test(request.channel_id)
    return notifications.channels.get(request.channel_id)


@handles(NotificationRemove)
async def remove(
    ctx: Context[NotificationSettings], request: NotificationRemove
) -> NotificationSettings:
    await asyncio.to_thread(ctx.host.feature(Notifications).channels.remove, request.channel_id)
    return _settings(ctx.host)


@handles(NotificationUpdate)
async def update(
    ctx: Context[NotificationSettings], request: NotificationUpdate
) -> NotificationSettings:
    link = request.link.strip()
    if link and not _PLAIN_ADDRESS.fullmatch(link):
        raise invalid(
            "The link must start with http:// or https://, and hold no password, `?` or `#`.",
            field="$.link",
        )
    changes: dict[tuple[str, ...], object] = {("notifications", "link"): link or None}
    await asyncio.to_thread(ctx.host.settings.edit_config, changes)
    return _settings(ctx.host)


def _settings(host: Services) -> NotificationSettings:
    channels = host.feature(Notifications).channels.all()
    return NotificationSettings(channels, host.settings.config().notifications.link)
