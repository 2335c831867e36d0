"""carrier.py CUT DELAY COMMAND...: passes bytes to and from a command, unless the file CUT exists.

Each piece takes DELAY seconds. What is on its way at a cut is lost, as on a network.
"""

import os
import queue
import subprocess
import sys
import threading
import time


def relay(source, write, finish):
    pieces = queue.SimpleQueue()

    def take():
        while data := os.read(source, 2**16):
            pieces.put((time.monotonic() + DELAY, data))
        pieces.put((time.monotonic() + DELAY, b""))

    threading.Thread(target=take, daemon=True).start()
    try:
        while True:
            due, data = pieces.get()
            time.sleep(max(due - time.monotonic(), 0))
            if not data or os.path.exists(CUT):
                return
            write.write(data)
            write.flush()
    finally:
        finish()


def end_if_cut():
    if os.path.exists(CUT):
        os.write(2, b"Network is unreachable\n")
        os._exit(255)


CUT, DELAY = sys.argv[1], float(sys.argv[2])
end_if_cut()
child = subprocess.Popen(sys.argv[3:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
ended = threading.Event()
inward = (0, child.stdin, child.stdin.close)
outward = (child.stdout.fileno(), sys.stdout.buffer, ended.set)
for way in (inward, outward):
    threading.Thread(target=relay, args=way, daemon=True).start()
while not ended.wait(0.02):
    end_if_cut()
end_if_cut()
os._exit(child.wait())
