"""Runs a script: `python -P -m covey.client.script FILE ARG...`.

Covey is imported before the script's folder is on the path, so nothing there can stand in for it.
"""

import runpy
import sys
import traceback
from pathlib import Path

from covey.protocol.errors import CoveyError


def main() -> None:
    del sys.argv[0]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except CoveyError as error:
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == sys.argv[0]]
        place = f"{own[-1].filename}, line {own[-1].lineno}: " if own else ""
        sys.exit(f"{place}{error.message}")


if __name__ == "__main__":
    main()
