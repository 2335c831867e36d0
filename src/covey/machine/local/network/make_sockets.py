"""A program that hands over the network namespace in which it runs, and sockets made there.

A socket stays in the namespace in which it was made, whoever holds it. Standard input is a Unix
socket, and the arguments are the family, type and protocol of each socket to make. It imports
nothing of Covey's, and uses `_socket` because `socket` would double its running time.
"""

import _socket
import os
import sys


def main(kinds: list[str]) -> None:
    made = [_socket.socket(*map(int, kind.split(","))) for kind in kinds]
    descriptors = [os.open("/proc/self/ns/net", os.O_RDONLY), *(each.fileno() for each in made)]
    rights = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors)
    _socket.socket(fileno=0).sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])


if __name__ == "__main__":
    main(sys.argv[1:])
