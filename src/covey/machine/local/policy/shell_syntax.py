"""What a shell command would run and open, as far as its text tells.

tree-sitter's grammar was made for editors, and in corners it reads a line otherwise than bash does,
without an error. So a tree is believed only where the text bears it out.
"""

import os
import re
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PIECE = re.compile(
    r"""
    '(?P<single>[^']*)'
    | "(?P<double>(?:\\.|[^"\\$`]|\$(?=["\s|)]))*)"
    | \\(?P<escaped>.)
    | (?P<bare>[^'"\\$`<>()]+)
    """,
    re.VERBOSE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)

MAX_BYTES = 200_000


_PLAIN_STRUCTURE = {
    *("program", "list", "pipeline", "subshell", "redirected_statement", "negated_command"),
    *("compound_statement", "if_statement", "elif_clause", "else_clause", "do_group", "comment"),
    *("command", "command_name", "variable_assignment", "variable_name", "special_variable_name"),
    *("declaration_command", "unset_command", "for_statement", "while_statement"),
    *("file_redirect", "file_descriptor", "herestring_redirect", "heredoc_redirect"),
    *("heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end"),
    *("word", "number", "string", "string_content", "raw_string", "ansi_c_string"),
    *("concatenation", "brace_expression", "simple_expansion", "expansion", "regex"),
    *("command_substitution", "process_substitution"),
}
_COMMANDS = ("command", "declaration_command", "unset_command")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_ENDS_IN_COMMAND = ("list", "pipeline", "negated_command", "redirected_statement")
_INERT_LEAVES = ("raw_string", "ansi_c_string", "heredoc_end")
_RESERVED = {"{", "}", "!", "then", "else", "elif", "fi", "do", "done", "esac", "function"}
_RESERVED |= {"if", "while", "until", "for", "case", "select", "[["}

_BETWEEN_WORDS = re.compile(rb"(?:[ \t]+(?:\\\n)*)*")
_BETWEEN_STATEMENTS = re.compile(rb"(?:\\\n(?=[ \t]))?(?:[ \t]+(?:\\\n)*|\n)*")
_ESCAPED = re.compile(rb"\\.", re.DOTALL)
_SUBSTITUTION = re.compile(rb"`|\$[(\[]")
_SPLITS_WORD = re.compile(rb"""[\s;&|<>()'"]""")
_SHAPES = {
    "file_descriptor": re.compile(rb"[0-9]+"),
    "test_command": re.compile(rb"\[\[? .*", re.DOTALL),
    "<<": re.compile(rb"<<"),
    "<<-": re.compile(rb"<<-"),
}
_PLAIN_EXPANSION = re.compile(rb"\$\{#?\w+(?:(?::?-|##?|%%?)[\w./*:-]*)?\}")


@dataclass(frozen=True)
class Word:
    text: str | None
    """Without its quotes; None if it is known only when the command runs."""
    glob: str | None = None
    """The pattern, if all that is unknown is an unquoted `*` or `?`."""
    is_assignment: bool = False
    source: str = field(default="", compare=False)
    """As it was typed. Empty for a word that a wrapper such as `xargs` supplies."""


UNKNOWN = Word(None)

Command = tuple[Word, ...]
"""Assignments, the program and its arguments."""


def read_word(source: str) -> Word:
    return replace(_read(source), source=source)


def _read(source: str) -> Word:
    is_assignment = bool(_ASSIGNMENT.match(source))
    text = unquoted = ""
    position = 0
    while position < len(source):
        if not (piece := _PIECE.match(source, position)):
            return Word(None, is_assignment=is_assignment)
        text += _value(piece)
        unquoted += piece["bare"] or "'"
        position = piece.end()
    if re.match(r"~(/|$)", unquoted):
        text = os.path.expanduser(text)
    elif unquoted.startswith("~") or (is_assignment and re.search(r"[=:]~", unquoted)):
        return Word(None, is_assignment=is_assignment)
    if "[" in unquoted or ("{" in unquoted and ("," in unquoted or ".." in unquoted)):
        return Word(None, is_assignment=is_assignment)
    if "*" in unquoted or "?" in unquoted:
        return Word(None, text if unquoted == source else None, is_assignment)
    return Word(text, is_assignment=is_assignment)


def _value(piece: re.Match[str]) -> str:
    if piece["double"] is not None:
        return re.sub(r'\\(?:([$`"\\])|\n)', r"\1", piece["double"])
    if piece["escaped"] == "\n":
        return ""
    return piece["single"] or piece["escaped"] or piece["bare"] or ""


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    """Every simple command, however deeply it is nested."""
    reads: list[Word] = field(default_factory=list)
    writes: list[Word] = field(default_factory=list)
    """The targets of redirects."""
    understood: bool = True
    """If false, it may run commands that are not listed."""
    plain: bool = True
    """False if it defines functions, or evaluates text in a way that could run a variable's."""
    loops: bool = False
    loop_values: dict[str, list[Word]] = field(default_factory=dict)
    """What the variable of each `for` runs through."""
    has_inline_input: bool = False


def is_too_long(text: str) -> bool:
    """Whether `parse` would give up on it unread."""
    return len(text.encode(errors="replace")) > MAX_BYTES


@lru_cache(maxsize=16)
def parse(text: str) -> Script:
    """The result is cached and shared, so do not change it."""
    if is_too_long(text) or "\0" in text:
        return Script(understood=False)
    return _Reader(text.encode(errors="replace")).read()


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _spell_for_grammar(source: bytes) -> bytes:
    """Respell, byte for byte, what the grammar cannot read.

    It loses the dash in `python - <<EOF`, and fails on `<<EOF 2>&1 | tail`. A high code point
    after `{` crashes the process. A caret is, like any of those to bash, part of a word but not of
    a variable's name.
    """
    source = re.sub(rb"[\x80-\xff]", b"^", source)
    source = re.sub(rb" -(?= *<<)", b" _", source)
    return re.sub(rb"""(<<-? ?['"]?\w+['"]? )2>&1(?= *\|)""", rb"\1    ", source)


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._original = source
        self._source = _spell_for_grammar(source)
        self._script = Script()
        self._words_after_redirects: dict[int, list[Node]] = {}

    def read(self) -> Script:
        root = Parser(_language()).parse(self._source).root_node
        first, last = (root.children[0], root.children[-1]) if root.children else (root, root)
        margins = self._source[: first.start_byte] + self._source[last.end_byte :]
        self._require(not root.has_error and not margins.strip(b" \t\n"))
        # bash joins continued lines first, so `$`, a continuation and `(` open a substitution.
        self._require(b"$\\\n" not in self._source)
        pending = [(root, "")]
        while pending:
            node, parent_type = pending.pop()
            self._visit(node, parent_type)
            pending.extend((child, node.type) for child in reversed(node.children))
        return self._script

    def _visit(self, node: Node, parent_type: str) -> None:
        if node.type == "((" or (node.is_named and node.type not in _PLAIN_STRUCTURE):
            self._script.plain = False
        if node.type not in ("heredoc_body", "heredoc_content"):
            self._require(self._is_token_to_bash(node, parent_type))
            self._check_gaps(node)
        if node.type in _COMMANDS:
            self._command(node)
        elif node.type == "variable_assignment" and parent_type not in _COMMANDS:
            self._script.commands.append((self._word(node),))
        elif node.type in _REDIRECTS:
            self._redirect(node)
        elif node.type == "redirected_statement":
            self._gather_words_after_redirects(node)
        elif node.type in ("for_statement", "while_statement", "c_style_for_statement"):
            self._loop(node)
        elif node.type == "expansion" and not _PLAIN_EXPANSION.fullmatch(self._text(node).strip()):
            self._script.plain = False

    def _command(self, node: Node) -> None:
        parts = [child for child in node.children if child.type not in _REDIRECTS]
        parts += self._words_after_redirects.pop(node.id, [])
        self._require(all(left.end_byte < right.start_byte for left, right in pairwise(parts)))
        if parts:
            self._require(self._text(parts[0]).decode() not in _RESERVED)
            self._script.commands.append(tuple(map(self._word, parts)))

    def _gather_words_after_redirects(self, statement: Node) -> None:
        """In `git >log push`, the grammar gives `push` to the redirect; bash gives it to git."""
        words: list[Node] = []
        redirects = [child for child in statement.children if child.type in _REDIRECTS]
        while redirects:
            redirect = redirects.pop(0)
            closes = any(child.type in ("<&-", ">&-") for child in redirect.children)
            words += redirect.children_by_field_name("destination")[0 if closes else 1 :]
            words += redirect.children_by_field_name("argument")
            redirects[:0] = redirect.children_by_field_name("redirect")
        if not words:
            return
        owner = statement.child_by_field_name("body")
        while owner and owner.type in _ENDS_IN_COMMAND:
            owner = owner.child_by_field_name("body") or owner.children[-1]
        if owner and owner.type in _COMMANDS:
            self._words_after_redirects.setdefault(owner.id, [])[:0] = words
        else:
            self._require(False)

    def _redirect(self, node: Node) -> None:
        if node.type != "file_redirect":
            self._script.has_inline_input = True
            if node.type == "heredoc_redirect":
                self._check_heredoc(node)
            return
        operator = next((child.type for child in node.children if not child.is_named), "")
        target = node.child_by_field_name("destination")
        if target is None or operator.endswith("-") or target.type == "process_substitution":
            return
        word = self._word(target)
        if operator.endswith("&"):
            # bash expands the word after `>&` twice, so even quotes do not make it inert.
            self._require(bool(re.fullmatch(r"[\w./-]+", word.text or "")))
            if re.fullmatch(r"[0-9]+|-", word.text or ""):
                return
        (self._script.writes if ">" in operator else self._script.reads).append(word)

    def _loop(self, node: Node) -> None:
        self._script.loops = True
        variable = node.child_by_field_name("variable")
        if variable:
            values = self._script.loop_values.setdefault(self._text(variable).decode(), [])
            values += map(self._word, node.children_by_field_name("value"))
        # A loop over PATH, say, would change what the commands in it mean.
        if variable and not re.fullmatch(rb"[a-z][a-z0-9]*", self._text(variable)):
            self._script.plain = False

    def _is_token_to_bash(self, node: Node, parent_type: str) -> bool:
        """Whether bash would cut the text where the grammar did, and find nothing more in it."""
        text = self._text(node)
        following = self._source[node.end_byte : node.end_byte + 1]
        if node.type == "heredoc_start" or (node.type, parent_type) == ("{", "compound_statement"):
            return following in b" \t\n"
        if not node.is_named and text.isalpha():
            return following in b" \t\n;&|()<>`"
        if node.type == "comment":
            return self._source[node.start_byte - 1 : node.start_byte] in b" \t\n;&|("
        if node.type == "``" or (text.lstrip().startswith(b"`") and node.children):
            # bash reads the inside of backticks twice, and the grammar once.
            return bool(re.fullmatch(rb"[ \t]*`[^`\\#]+`", text))
        if node.type in _SHAPES:
            return bool(_SHAPES[node.type].fullmatch(text))
        if not node.is_named or node.children or node.type in _INERT_LEAVES:
            return True
        bare = _ESCAPED.sub(b"", text)
        is_whole_word = node.type == "word" and parent_type != "expansion"
        return not (_SUBSTITUTION.search(bare) or (is_whole_word and _SPLITS_WORD.search(bare)))

    def _check_gaps(self, node: Node) -> None:
        """The grammar skips some text that bash does not, such as an escaped space or line end."""
        if node.type == "string":
            return
        in_one_line = node.type in (*_COMMANDS, "file_redirect", "redirected_statement")
        allowed = _BETWEEN_WORDS if in_one_line else _BETWEEN_STATEMENTS
        for left, right in pairwise(node.children):
            gap = self._source[left.end_byte : right.start_byte]
            if node.type in ("concatenation", "variable_assignment", "simple_expansion"):
                self._require(not gap)
            elif right.type not in ("heredoc_body", "heredoc_end"):
                self._require(bool(allowed.fullmatch(gap)))

    def _check_heredoc(self, node: Node) -> None:
        parts = {child.type: child for child in node.children}
        if not {"heredoc_start", "heredoc_body", "heredoc_end"} <= parts.keys():
            self._require(False)
            return
        start, body = self._text(parts["heredoc_start"]), parts["heredoc_body"]
        if not (delimiter := re.fullmatch(rb"""(?:(['"])|\\?)([\w.-]+)(?(1)\1)""", start)):
            self._require(False)
            return
        header = node.children[node.children.index(body) - 1]
        line_end = self._source.find(b"\n", header.end_byte)
        indent = rb"\t*" if "<<-" in parts else b""
        last_line = re.compile(rb"^" + indent + re.escape(delimiter[2]) + rb"$", re.MULTILINE)
        end = last_line.search(self._source, line_end + 1)
        self._require(not self._source[header.end_byte : line_end].strip(b" \t"))
        self._require(b"\n" not in self._source[node.start_byte : header.end_byte])
        self._require(end is not None and end.end() == parts["heredoc_end"].end_byte)
        if start == delimiter[2]:
            self._check_expanded_body(body, line_end)

    def _check_expanded_body(self, body: Node, start: int) -> None:
        """The grammar misses backticks in a heredoc, and expansions after an indent."""
        rest = b""
        for child in body.named_children:
            if child.type != "heredoc_content":
                rest += self._source[start : child.start_byte] + b" "
                start = child.end_byte
        rest += self._source[start : body.end_byte]
        self._require(b"\\\n" not in rest)
        rest = _PLAIN_EXPANSION.sub(b"", _ESCAPED.sub(b" ", rest))
        self._require(not _SUBSTITUTION.search(rest) and b"${" not in rest)

    def _require(self, condition: bool) -> None:
        if not condition:
            self._script.understood = False

    def _word(self, node: Node) -> Word:
        return read_word(self._original[node.start_byte : node.end_byte].decode(errors="replace"))

    def _text(self, node: Node) -> bytes:
        return self._source[node.start_byte : node.end_byte]
