"""A child never exceeds its parent, and a team never exceeds its limits."""

from pathlib import Path

from covey.common.worktree_paths import original
from covey.host.actor import Actor
from covey.protocol.base import Mode, is_freer
from covey.protocol.errors import CoveyError, ErrorDetails, forbidden
from covey.protocol.events import SessionChanged
from covey.protocol.seats import is_seat
from covey.protocol.state import SessionState
from covey.settings.config import LimitsConfig
from covey.store.transaction import Transaction


def excess_over(session: SessionState, bound: SessionState) -> str | None:
    """What `session` may do that `bound` may not, as the end of a sentence."""
    if is_freer(session.mode, bound.mode):
        return f"its mode {session.mode} is freer than {bound.mode}"
    if not session.is_beside(bound):
        # A descendant's machine and folder were checked when it was created.
        return None if bound.session_id in session.ancestors else "it is on another machine"
    if bound.mode != "full" and not _is_within(session, bound):
        return f"its folder {session.cwd} is outside {bound.cwd}"
    if beyond := [folder for folder in session.add_dirs if not may_write_in(bound, folder)]:
        return f"it may also change {beyond[0]}"
    return None


def can_see(viewer: SessionState, session: SessionState) -> bool:
    """An agent on another machine sees only its team, since its worker could forge its calls."""
    return viewer.machine is None or session.root_id == viewer.root_id


def may_write_in(session: SessionState, folder: str) -> bool:
    own = (session.cwd, *session.add_dirs)
    return session.mode == "full" or any(map(Path(folder).is_relative_to, own))


def _is_within(session: SessionState, bound: SessionState) -> bool:
    by_origin = Path(session.folder).is_relative_to(bound.folder)
    return by_origin or Path(session.cwd).is_relative_to(bound.cwd)


def acting(tx: Transaction, actor: Actor) -> SessionState:
    """The actor's session. A script's process outlasts its stop by a moment, but may not act."""
    session = tx.session(actor.session_id)
    if actor.script and actor.script not in session.tasks:
        raise forbidden("This script was stopped.", "session", session.session_id)
    return session


def check_chosen_folder(actor: Actor, parent: SessionState, cwd: Path) -> None:
    """Refuse an agent's child any folder but the agent's own or a worktree of it.

    A subfolder would not be a narrower place. From inside `.git`, its hooks are not protected. An
    agent can also give a subfolder settings of its own, or make it a repository to which the rules
    above it do not apply.

    In `full`, and for a person's script, any folder will do, except on a pool's node: that would be
    sent a copy of whichever of the host's repositories it names.
    """
    may_choose = _is_unrestricted(actor, parent) and not is_seat(parent.machine)
    if not may_choose and original(cwd) != original(Path(parent.cwd)):
        message = f"An agent's child works in its folder {parent.cwd}, or in a worktree of it."
        raise forbidden(message, "session", parent.session_id)


def check_other_machine(actor: Actor, parent: SessionState) -> None:
    """Refuse a restricted script a child on another machine, where it could change more."""
    if actor.machine or not _is_unrestricted(actor, parent):
        message = "This script may start sessions only on its own machine."
        raise forbidden(message, "session", parent.session_id)


def _is_unrestricted(actor: Actor, session: SessionState) -> bool:
    return session.mode == "full" or bool(actor.script and actor.script.by_person)


def check_child(tx: Transaction, child: SessionState, limits: LimitsConfig) -> None:
    """Refuse a child, not yet stored, that its parent may not have."""
    assert child.parent_id
    if excess := excess_over(child, tx.session(child.parent_id)):
        raise forbidden(f"A child cannot exceed its parent: {excess}.", "session", child.parent_id)
    if len(child.ancestors) > limits.max_depth:
        raise over_team_limit("max_depth", limits.max_depth, "levels of children")
    if len(tx.sessions.team(child.root_id)) >= limits.max_sessions:
        raise over_team_limit("max_sessions", limits.max_sessions, "sessions")


def check_room_to_wake(tx: Transaction, session: SessionState, limits: LimitsConfig) -> None:
    if session.status != "idle":
        return
    live = sum(member.status != "idle" for member in tx.sessions.team(session.root_id))
    if live >= limits.max_live_sessions:
        raise over_team_limit("max_live_sessions", limits.max_live_sessions, "sessions at work")


def check_descendant(actor_id: str, session: SessionState, act: str) -> None:
    if actor_id not in session.ancestors:
        message = f"An agent may {act} only its own children and theirs."
        raise forbidden(message, "session", session.session_id)


def cap_modes(tx: Transaction, session: SessionState, mode: Mode) -> None:
    """Call it before a session gets `mode`. It refuses one that is freer than the parent's.

    Descendants whose modes are freer than `mode` are lowered to it.
    """
    parent = nearest_ancestor(tx, session)
    if parent and is_freer(mode, parent.mode):
        message = (
            f"A child cannot exceed its parent, whose mode is {parent.mode}. Change that first."
        )
        raise forbidden(message, "session", parent.session_id)
    for member in descendants(tx, session):
        if is_freer(member.mode, mode):
            tx.append(member, SessionChanged(mode=mode))


def nearest_ancestor(tx: Transaction, session: SessionState) -> SessionState | None:
    """The parent or, if that was deleted, the nearest ancestor that still exists."""
    return next(filter(None, map(tx.find, reversed(session.ancestors))), None)


def descendants(tx: Transaction, session: SessionState) -> list[SessionState]:
    return [
        tx.session(member.session_id)
        for member in tx.sessions.team(session.root_id)
        if session.session_id in member.ancestors
    ]


def over_team_limit(setting: str, maximum: int, unit: str) -> CoveyError:
    message = f"The team is at its limit of {maximum} {unit} (limits.{setting} in config.toml)."
    return CoveyError("limit", message, ErrorDetails(limit=setting, maximum=maximum))
