"""A program that lays symbolic links over files in a sandbox that bubblewrap is setting up.

bubblewrap follows a link that it is told to mount, so this does it from outside, as the owner of
the sandbox's namespaces. Standard input is bubblewrap's status pipe. The arguments are pairs of a
link and the file that it covers, as the sandbox sees them. It imports nothing of Covey's.
"""

import ctypes
import fcntl
import os
import select
import sys
import time

PATIENCE = 10.0
NS_GET_USERNS = 0xB701
MS_BIND = 0x1000

libc = ctypes.CDLL(None, use_errno=True)


def check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def enter_sandbox(landmark: str) -> None:
    """`landmark` shows only once bubblewrap has made its mounts and changed the root."""
    status = b""
    while b"," not in status and b"}" not in status:
        if not select.select([0], [], [], PATIENCE)[0] or not (piece := os.read(0, 4096)):
            sys.exit("The sandbox did not start.")
        status += piece
    pid = int(status.split(b'"child-pid":')[1].replace(b"}", b",").split(b",")[0])
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    owner = fcntl.ioctl(mounts, NS_GET_USERNS)
    if not os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user")):
        check(libc.setns(owner, 0))
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        check(libc.setns(mounts, 0))
        if os.path.islink(landmark):
            return
        time.sleep(0.001)
    sys.exit("The sandbox was not ready in time.")


def main(links: list[str], files: list[str]) -> None:
    # The sandbox's /proc does not show this process, so its own is opened beforehand.
    descriptors = os.open("/proc/self/fd", os.O_RDONLY)
    enter_sandbox(links[0])
    os.fchdir(descriptors)
    for link, file in zip(links, files, strict=True):
        source = os.open(link, os.O_PATH | os.O_NOFOLLOW)
        target = os.open(file, os.O_PATH | os.O_NOFOLLOW)
        check(libc.mount(b"%d" % source, b"%d" % target, None, ctypes.c_ulong(MS_BIND), None))


if __name__ == "__main__":
    main(sys.argv[1::2], sys.argv[2::2])
