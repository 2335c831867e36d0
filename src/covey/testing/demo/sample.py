"""The sample project: a bill splitter that loses a cent."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

NAME = "tally"

_PYTHON = "python3" if shutil.which("python3", path=os.defpath) else shlex.quote(sys.executable)
TEST_COMMAND = f"{_PYTHON} -B -m unittest"
SOAK_COMMAND = f"{_PYTHON} -B soak.py"

HAS_GIT = shutil.which("git") is not None

BUGGY_FILE = "tally/split.py"
BUG = """\
    share = cents // people
    return [share] * people"""
FIX = """\
    share, left_over = divmod(cents, people)
    return [share + 1] * left_over + [share] * (people - left_over)"""

FILES = {
    "README.md": """\
# tally

Splits a bill among friends. Amounts are whole cents, never floats.

    python3 -m unittest
""",
    "tally/__init__.py": '"""Splits a bill among friends."""\n',
    "tally/money.py": '''\
"""Amounts of money, as whole cents."""

from decimal import Decimal


def parse(text: str) -> int:
    """The cents in an amount such as "$12.50"."""
    return int(Decimal(text.removeprefix("$")) * 100)


def show(cents: int) -> str:
    return f"${cents // 100}.{cents % 100:02}"


def with_tip(cents: int, percent: int) -> int:
    """A part of a cent goes to the waiter."""
    return -(-cents * (100 + percent) // 100)
''',
    BUGGY_FILE: f'''\
"""Who pays what."""


def split(cents: int, people: int) -> list[int]:
    """Shares that add up to the bill, and differ by a cent at most."""
    if people < 1:
        raise ValueError("Somebody has to pay.")
{BUG}
''',
    "soak.py": '''\
"""Tries random bills for a while: soak.py split|tip SECONDS"""

import random
import sys
import time

from tally.money import with_tip
from tally.split import split

PROMISES = {
    "split": lambda cents, people: sum(split(cents, people)) == cents,
    "tip": lambda cents, percent: with_tip(cents, percent) * 100 >= cents * (100 + percent),
}

holds = PROMISES[sys.argv[1]]
tried = wrong = 0
for second in range(int(sys.argv[2])):
    for _ in range(50):
        tried += 1
        wrong += not holds(random.randint(1, 50_000), random.randint(1, 20))
    print(f"{tried} bills, {wrong} wrong", flush=True)
    time.sleep(1)
''',
    "test_tally.py": """\
import unittest

from tally.money import parse, show, with_tip
from tally.split import split


class Money(unittest.TestCase):
    def test_an_amount_survives_a_round_trip(self):
        self.assertEqual(show(parse("$12.05")), "$12.05")

    def test_a_tip_is_rounded_up(self):
        self.assertEqual(with_tip(1001, 10), 1102)


class Split(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(9000, 3), [3000, 3000, 3000])

    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split(10000, 3)), 10000)
""",
}


def write(folder: Path) -> None:
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    if HAS_GIT:
        _commit(folder)


def _commit(folder: Path) -> None:
    """A worktree needs a repository. The visitor's own git settings play no part in this one."""
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    for arguments in (
        ["init", "--initial-branch=main"],
        ["config", "user.name", "Covey demo"],
        ["config", "user.email", "demo@covey.invalid"],
        ["add", "."],
        ["commit", "--message=Split a bill"],
    ):
        command = ["git", *arguments]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
