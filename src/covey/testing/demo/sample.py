"""The sample project: a bill splitter that loses a cent."""

import os
import shlex
import shutil
import sys
from pathlib import Path

NAME = "tally"

_PYTHON = "python3" if shutil.which("python3", path=os.defpath) else shlex.quote(sys.executable)
TEST_COMMAND = f"{_PYTHON} -B -m unittest"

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
