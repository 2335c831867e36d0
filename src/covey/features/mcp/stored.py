"""What is committed of a session's servers: its mounts, its choices, and what it shares."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct

from covey.features.mcp.catalog import Prompt
from covey.machine.interface.mcp import Choices
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.methods.sessions import SessionList
from covey.protocol.mounts import LINK, Mount, MountChanged, MountRemoved, Startup, StartupChanged
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction

LEASE = "mcp-start"
"""Held for as long as a mount is `starting`."""

_CHOICES = "mcp-choices"
_SHARE = "mcp-share"


class Share(msgspec.Struct):
    """A session's use of a server. It is kept under the server's key."""

    server: str
    prompts: list[Prompt] = []
    """So that its commands can be listed without starting it."""
    reloaded_at: float = 0
    """A Covey process whose copy of the server is older restarts it."""


class Report(Struct, frozen=True):
    """A server's state, taken on the event loop for the writer's thread."""

    key: str
    mount: Mount
    prompts: list[Prompt] | None
    """None while they are unknown."""


def choices_of(tx: Transaction, session: SessionState) -> Choices:
    """A session without choices of its own has those of its origin or its parent."""
    source: SessionState | None = session
    seen = set()  # Imported sessions may name each other in a circle.
    while source and source.session_id not in seen:
        if choices := tx.records.get(source.session_id, _CHOICES, "", Choices):
            return choices
        seen.add(source.session_id)
        origin = source.forked_from.session_id if source.forked_from else source.parent_id
        source = tx.find(origin) if origin else None
    return Choices()


def keep_choices(tx: Transaction, session: SessionState, choices: Choices) -> None:
    tx.records.put(session.session_id, _CHOICES, "", choices)


def shares_of(tx: Transaction, session_id: str) -> dict[str, Share]:
    return tx.records.all(session_id, _SHARE, Share)


def mount_all(
    tx: Transaction,
    session: SessionState,
    mounts: Mapping[str, Mount],
    reports: list[Report],
    owner: str,
) -> None:
    """Give a session these mounts and no others. A report overrides the mount of its server."""
    session_id, reported = session.session_id, {each.key: each for each in reports}
    shares = shares_of(tx, session_id)
    for key in shares.keys() - reported.keys():
        tx.records.remove(session_id, _SHARE, key)
    for key in reported.keys() - shares.keys():
        tx.records.put(session_id, _SHARE, key, Share(reported[key].mount.server))
    for name in [each.server for each in session.mounts if each.server not in (*mounts, LINK)]:
        tx.leases.release(Lease(session_id, LEASE, name))
        tx.append(session, MountRemoved(name))
    for mount in ({**mounts} | {each.mount.server: each.mount for each in reports}).values():
        _set_mount(tx, session, mount, owner)
    for report in reports:
        _keep_prompts(tx, session_id, report)
    _advance_startup(tx, session)


def tell(tx: Transaction, session_ids: list[str], report: Report, owner: str) -> None:
    """Pass on a server's state, to those of these sessions that still share it."""
    for session_id in session_ids:
        if _keep_prompts(tx, session_id, report):
            session = tx.session(session_id)
            _set_mount(tx, session, report.mount, owner)
            _advance_startup(tx, session)


def follow_files(tx: Transaction, cwd: str, keys: Mapping[str, str]) -> None:
    """An edited entry is a new server. Give it to each session in the folder that had the old one.

    `keys` are by name, for servers that are listed in files.
    """
    for session in _sessions_in(tx, cwd):
        names = keys.keys() & {each.server for each in session.mounts if each.state != "disabled"}
        if not names:
            continue
        session_id, shares = session.session_id, shares_of(tx, session.session_id)
        for name in names - choices_of(tx, session).servers.keys():
            if keys[name] not in shares:
                for key in [key for key, share in shares.items() if share.server == name]:
                    tx.records.remove(session_id, _SHARE, key)
                tx.records.put(session_id, _SHARE, keys[name], Share(name))


def tell_of_reload(tx: Transaction, report: Report, began: float, owner: str) -> None:
    """Reach every session that shares a server, whichever process ran it last."""
    sharers = tx.records.holders(_SHARE, report.key)
    for session_id in sharers:
        if share := tx.records.get(session_id, _SHARE, report.key, Share):
            share.reloaded_at = began
            tx.records.put(session_id, _SHARE, report.key, share)
    if (
        report.mount.state != "starting"
    ):  # If it is, a later reload is under way and will tell them.
        tell(tx, sharers, report, owner)


def give_up_starts(tx: Transaction, session_id: str, owner: str) -> None:
    """This process runs none of the session's servers. A turn that is due will start them."""
    session = tx.session(session_id)
    for mount in [] if session.needs_runner else list(session.mounts):
        if tx.leases.owner(lease := Lease(session_id, LEASE, mount.server)) == owner:
            tx.leases.release(lease)
            _fail_start(tx, lease, "Its machine was not available. The next turn starts it.")


def lose(tx: Transaction, lease: Lease) -> None:
    _fail_start(tx, lease, "Covey ended while the server was starting.")


def _fail_start(tx: Transaction, lease: Lease, cause: str) -> None:
    session = tx.find(lease.session_id)
    if session and Mount(lease.name, "starting") in session.mounts:
        tx.append(session, MountChanged(Mount(lease.name, "failed", cause, retryable=True)))
        _advance_startup(tx, session)


def _sessions_in(tx: Transaction, cwd: str) -> Iterator[SessionState]:
    request = SessionList(cwd=cwd)
    while True:
        sessions, request.after = tx.sessions.page(request)
        yield from sessions
        if request.after is None:
            return


def _keep_prompts(tx: Transaction, session_id: str, report: Report) -> bool:
    """Returns whether the session shares the server."""
    share = tx.records.get(session_id, _SHARE, report.key, Share)
    if share and report.prompts not in (None, share.prompts):
        share.prompts = report.prompts or []
        tx.records.put(session_id, _SHARE, report.key, share)
    return share is not None


def _set_mount(tx: Transaction, session: SessionState, mount: Mount, owner: str) -> None:
    lease = Lease(session.session_id, LEASE, mount.server)
    if mount.state == "starting":
        tx.leases.take(lease, owner)
    else:
        tx.leases.release(lease)
    if mount not in session.mounts:
        tx.append(session, MountChanged(mount))


def _advance_startup(tx: Transaction, session: SessionState) -> None:
    """A start stays at `mounts` until they are all ready, or a turn has gone on without some."""
    if session.agent != NATIVE_AGENT or (session.startup and session.startup.stage == "started"):
        return
    if session.startup is None and (session.last_outcome or not session.mounts):
        return
    failed = [mount for mount in session.mounts if mount.error]
    if any(mount.state == "starting" for mount in session.mounts):
        startup = Startup("mounts")
    elif failed and not (session.turn or session.last_outcome):
        cause = " ".join(f"{mount.server}: {mount.error}" for mount in failed)
        startup = Startup("mounts", cause, any(mount.retryable for mount in failed))
    else:
        startup = Startup("started")
    if startup != session.startup:
        tx.append(session, StartupChanged(startup))
