"""What the demo's model does with whatever a visitor types."""

import re
from pathlib import PurePath

from covey.testing.demo import fixing
from covey.testing.demo.script import Routine, Turn
from covey.testing.steps import Say, call

FILE_NAME = r"[\w./-]*\w\.(?:py|md|toml|txt)(?![a-z])"
LINES_QUOTED = 12

MENU = """\
| Say | And I will |
|---|---|
| **Fix the failing test** | reproduce it, edit the code and check the result |
| **Run the tests** | run them and tell you which fail |
| **Explain this project** | read it, and answer with a diagram and a formula |
| **Show tally/money.py** | read any file that you name |
| **Where is with_tip used?** | search for any word |
| **Put a team on it** | start three children, wait for them, and sum up their replies |
| **Ask me a question** | wait for your answer |
| **Run something slow** | start a command that you can stop, steer or queue behind |"""

INTRODUCTION = f"""\
I am a **scripted model**, not an AI: I pick a routine by the words in your message. \
Everything else here is real. The tools read, edit and run a small project in a temporary folder, \
which is removed when the demo ends.

{MENU}

For real work, run `covey web` and give it a provider's key or a local model."""

OVERVIEW = """\
**tally** splits a bill among friends, and counts in whole cents.

```mermaid
flowchart LR
  parse --> with_tip --> split --> show
```

| File | Holds |
|---|---|
| `tally/money.py` | `parse`, `show` and `with_tip` |
| `tally/split.py` | `split`, which says who pays what |
| `test_tally.py` | Four tests |

For a bill of *c* cents, the shares must keep two promises:

$$
\\sum_i s_i = c \\qquad \\max_i s_i - \\min_i s_i \\le 1
$$

Say **run the tests** to see whether they do."""

IN_CHINESE = (
    "我是按脚本回复的演示模型，不是 AI；工具则真实运行。"  # noqa: RUF001
    "可以试试“修复失败的测试”、“运行测试”或“介绍这个项目”。"
)

COMMON_WORDS = frozenset(
    re.findall(r"\w+", "where what which does used find search this that the for and you can how")
)


def introduce(prompt: str) -> Turn:
    yield Say(INTRODUCTION)


def acknowledge(prompt: str) -> Turn:
    yield Say("You're welcome. Type **help** to see what else is in my script.")


def explain(prompt: str) -> Turn:
    _, readme = yield Say(call("glob", pattern="**/*.py"), call("read", path="README.md"))
    yield Say(OVERVIEW if "# tally" in readme else "My script only knows the folder `tally`.")


def show_file(prompt: str) -> Turn:
    name = re.findall(FILE_NAME, prompt, re.I | re.A)[0]
    [found] = yield Say(call("glob", pattern=name))
    path = found.partition("\n")[0]
    if not path.endswith(PurePath(name).name):
        yield Say(f"I found no file called `{name}` in this folder.")
        return
    [numbered] = yield Say(call("read", path=path))
    lines = re.findall(r"^\d+\|(.*)$", numbered, re.M)
    if not lines:
        yield Say(f"I got no text from `{path}`.\n\n> {numbered}")
        return
    yield Say(f"Here is `{path}`:\n\n{_fenced(lines, PurePath(path).suffix[1:])}")


def search(prompt: str) -> Turn:
    word = _keyword(prompt)
    if word is None:
        yield Say("Give me a word to look for, as in **Where is with_tip used?**")
        return
    [found] = yield Say(call("grep", pattern=f"(?i){word}"))
    yield Say(_matches(word, found))


def ask(prompt: str) -> Turn:
    question = {
        "text": "Who should pay the cents that are left over?",
        "options": ["The first in the list", "Whoever ordered most", "Take turns"],
    }
    [answered] = yield Say(call("ask_user", questions=[question]))
    answer = answered.rpartition("A: ")[2]
    yield Say(f"Your answer reached me as:\n\n> {answer}\n\nA real model would now act on it.")


def run_slowly(prompt: str) -> Turn:
    command = 'for step in $(seq 20); do echo "step $step of 20"; sleep 1; done'
    advice = "This takes twenty seconds. Try Stop, send another message, or reload the page."
    [output] = yield Say(advice, call("bash", command=command))
    yield Say("It has finished." if "step 20 of" in output else "It did not run to its end.")


def improvise(prompt: str) -> Turn:
    """For a prompt with no cue: own up to it, and offer whatever the project has on the subject."""
    if re.search("[\u4e00-\u9fff]", prompt):
        yield Say(IN_CHINESE)
        return
    parts = ["I am only a scripted model, and my script has no answer to that."]
    if word := _keyword(prompt):
        [found] = yield Say(call("grep", pattern=f"(?i){word}"))
        parts.append(_matches(word, found))
    yield Say("\n\n".join([*parts, MENU]))


def _keyword(prompt: str) -> str | None:
    words = re.findall(r"[a-z_]{3,40}", prompt.lower())
    return max((word for word in words if word not in COMMON_WORDS), key=len, default=None)


def _matches(word: str, found: str) -> str:
    lines = re.findall(r"^.+?:\d+:.*$", found, re.M)
    if not lines:
        return f"The project does not mention `{word}`."
    return f"The project mentions `{word}` here:\n\n{_fenced(lines[:LINES_QUOTED], 'text')}"


def _fenced(lines: list[str], language: str) -> str:
    return "\n".join([f"````{language}", *lines, "````"])


ROUTINES = (
    Routine(r"\b(undo|revert|reset)\b|撤销", fixing.undo),
    Routine(r"\b(fix|mend|repair|bug)\b|修", fixing.fix),
    Routine(FILE_NAME, show_file),
    Routine(r"\b(where is|where are|find|search|grep)\b|查找|搜索", search),
    Routine(r"\b(tests?|fail\w*)\b|测试", fixing.run_tests),
    Routine(r"\b(explain|overview|project|summar\w+|diagram|files)\b|介绍|解释", explain),
    Routine(r"\bask me\b|问我", ask),
    Routine(r"\bslow\w*\b|慢", run_slowly),
    Routine(r"\bthank|谢", acknowledge),
    Routine(r"\b(help|hi|hello|hey|are you|can you do|can I try)\b", introduce),
)
