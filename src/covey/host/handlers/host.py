"""The host itself."""

from pathlib import Path

from covey.host.table import Context, handles
from covey.protocol.base import PROTOCOL_VERSION
from covey.protocol.methods.host import HostDescribe, HostDescription
from covey.version import VERSION


@handles(HostDescribe)
async def describe(ctx: Context[HostDescription], request: HostDescribe) -> HostDescription:
    return HostDescription(
        version=VERSION,
        protocol_version=PROTOCOL_VERSION,
        sandbox=await ctx.host.processes.sandbox(),
        cwd=str(ctx.host.cwd),
        user_home=str(Path.home()),
        demo=ctx.host.options.demo,
        storage_error=ctx.host.store.failure,
    )
