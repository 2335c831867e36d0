"""Checkpoints that belong to a session although its log does not name them.

They hold what its children, its jobs and merges into its folder changed. Each is attached to the
entry that was the head at the time, and so is on every branch that goes through that entry.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from covey.protocol.base import Wire
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

_KIND = "checkpoint"


class Attachment(Wire):
    entry: int
    subfolder: str = ""
    """Where the checkpoint's paths start, within the session's folder."""


def attachments_of(tx: Transaction, session_id: str) -> dict[str, Attachment]:
    """By the checkpoint's name."""
    return tx.records.all(session_id, _KIND, Attachment)


def is_attached(tx: Transaction, checkpoint: str) -> bool:
    return bool(tx.records.holders(_KIND, checkpoint))


def attach(tx: Transaction, session: SessionState, checkpoint: str, entry: int) -> None:
    tx.records.put(session.session_id, _KIND, checkpoint, Attachment(entry))


def attach_to_leads(tx: Transaction, session: SessionState, checkpoint: str) -> None:
    """To each ancestor on whose behalf, and in whose folder, the session works."""
    line = [*session.ancestors, session.session_id]
    prompted = session.errand.errand_id.partition(".")[0]
    for lead_id in line[line.index(prompted) if prompted in line else 0 : -1]:
        lead = tx.find(lead_id)
        if lead and _checkout(lead) == _checkout(session):
            subfolder = Path(os.path.relpath(session.cwd, lead.cwd))
            if ".." not in subfolder.parts:
                attachment = Attachment(lead.head, "/".join(subfolder.parts))
                tx.records.put(lead_id, _KIND, checkpoint, attachment)


def pass_on(tx: Transaction, origin_id: str, fork_id: str, new_seqs: Mapping[int, int]) -> None:
    for checkpoint, attachment in attachments_of(tx, origin_id).items():
        if entry := new_seqs.get(attachment.entry):
            tx.records.put(fork_id, _KIND, checkpoint, Attachment(entry, attachment.subfolder))


def _checkout(session: SessionState) -> str | None:
    return session.worktree.path if session.worktree else None
