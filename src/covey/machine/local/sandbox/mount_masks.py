"""A program that closes paths in a sandbox that is running. It imports nothing of Covey's.

The arguments are the id of a process in the sandbox, then pairs of `hidden` or `read` and a path.
"""

import ctypes
import fcntl
import os
import sys

NS_GET_USERNS = 0xB701
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC = 1, 2, 4, 8
MS_REMOUNT, MS_BIND, MS_REC = 0x20, 0x1000, 0x4000
CLOSED = MS_RDONLY | MS_NOSUID | MS_NODEV

libc = ctypes.CDLL(None, use_errno=True)


def mount(source: bytes, target: bytes, kind: bytes | None, flags: int) -> bool:
    return not libc.mount(source, target, kind, ctypes.c_ulong(flags), None)


def close(path: bytes, *, hide: bool) -> None:
    """A path that is gone by now, or hidden already, is passed over."""
    if hide and os.path.isdir(path):
        mount(b"tmpfs", path, b"tmpfs", CLOSED)
    elif mount(b"/dev/null" if hide else path, path, None, MS_BIND | MS_REC):
        kept = os.statvfs(path).f_flag & MS_NOEXEC  # The kernel refuses to drop it.
        mount(b"none", path, None, MS_REMOUNT | MS_BIND | CLOSED | kept)


def main(pid: str, *pairs: str) -> None:
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    if os.path.samestat(os.fstat(mounts), os.stat("/proc/self/ns/mnt")):
        sys.exit("That process is in no sandbox.")
    owner = fcntl.ioctl(mounts, NS_GET_USERNS)
    is_own = os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user"))
    if (not is_own and libc.setns(owner, 0)) or libc.setns(mounts, 0):
        sys.exit(os.strerror(ctypes.get_errno()))
    for access, path in zip(pairs[::2], pairs[1::2], strict=True):
        close(os.fsencode(path), hide=access == "hidden")


if __name__ == "__main__":
    main(*sys.argv[1:])
