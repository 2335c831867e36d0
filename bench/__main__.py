import asyncio
import inspect
import os
import platform
import sys
from importlib import import_module

BENCHMARKS = (
    "steps",
    "teams",
    "pace",
    "streams",
    "archive",
    "soak",
    "long",
    "checkpoints",
    "network",
    "remote",
    "fleet",
    "web",
    "review",
    "chat",
)
ONLY_BY_NAME = ("pool",)
"""These need root."""


def main(names):
    known = (*BENCHMARKS, *ONLY_BY_NAME)
    if unknown := set(names) - set(known):
        sys.exit(f"No such benchmark: {', '.join(unknown)}. There are: {', '.join(known)}.")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        figures = import_module(f"bench.{name}").measure()
        if inspect.iscoroutine(figures):
            figures = asyncio.run(figures)
        print(f"\n{name}")
        for label, value in figures.items():
            print(f"  {label}: {value:.1f}" if isinstance(value, float) else f"  {label}: {value}")


main(sys.argv[1:] or BENCHMARKS)
