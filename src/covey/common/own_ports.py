"""Telling the ports of Covey's own processes from those of the machine's other services.

A listener is marked by an abstract Unix socket that is named after its inode. Such a name is seen
by every process of the machine, whatever its home, and goes when its holder dies.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def marked_as_own(listener: int) -> Iterator[None]:
    """Until the block ends, no folder's network leads to the socket with this descriptor."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as mark:
        if sys.platform == "linux":
            mark.bind(_name(os.fstat(listener).st_ino))
        yield


def is_own(inode: int) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        return probe.connect_ex(_name(inode)) == 0


def _name(inode: int) -> str:
    return f"\0covey-listener-{inode}"
