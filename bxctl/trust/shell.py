"""Splits a shell script into its simple commands. In a word, `$` stands for what only the shell knows."""

import re
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

# The grammar is loaded without its package, whose own imports take as long as Python does to start.
_PACKAGE = PathFinder.find_spec("tree_sitter_bash")
_GRAMMAR = _PACKAGE and PathFinder.find_spec("_binding", _PACKAGE.submodule_search_locations)
assert _GRAMMAR
_PARSER = Parser(Language(module_from_spec(_GRAMMAR).language()))


class Command(NamedTuple):
    words: list[str]
    fed: list[str]  # here-documents and here-strings
    reach: int | None  # shared with the later commands that get its output; None if any of them may


def commands_of(script: str) -> list[Command]:
    """Lists the commands, each before those that it feeds. An assignment becomes an `echo` to them all."""
    root = _PARSER.parse(script.encode(errors="replace")).root_node
    if not root.has_error:
        return list(_walk(root, None, [], script))
    # Text that is no shell, or has unclear quoting: any run of words may be given to an unknown program.
    lines = re.split(r"[;&|\n]", script.replace("\\\n", " ").replace("\\", ""))
    return [Command(["$", *re.findall(r"""[^\s'"`(),]+""", line)], [], None) for line in lines]


def _walk(node: Node, pipe: int | None, redirects: list[Node], script: str) -> Iterator[Command]:
    own, body = node.children_by_field_name("redirect"), node.child_by_field_name("body")
    if pipe is None and (node.type in ("pipeline", "command") or any("<<" in _text(each) for each in own)):
        pipe = node.id
    redirects, children = redirects + own, node.named_children
    if node.type in ("variable_assignment", "for_statement"):
        yield Command(["echo", *map(_word, node.children_by_field_name("value"))], [], None)
    for child in children:
        # The grammar hangs the redirections of `a && b > c | d`, and so the pipe, on all of `a && b`.
        is_last = child == (body or children[-1]) and node.type != "command"
        is_apart = bool(redirects) and node.type == "list" and not is_last
        yield from _walk(child, None if is_apart else pipe, redirects if is_last else [], script)
    if node.type == "command":
        parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
        fed, files = [], []
        for redirect in redirects:
            targets = redirect.children_by_field_name("destination")
            parts += targets[1:] + redirect.children_by_field_name("argument")
            files += [_word(target).rpartition("/")[2] for target in targets[:1] if target.type != "number"]
            fed += [_text(each) for each in redirect.children if each.type == "heredoc_body"]
            fed += [_word(redirect.children[-1])] if redirect.type == "herestring_redirect" else []
        is_read_again = any(name != "null" and script.count(name) > 1 for name in files)
        yield Command([_word(part) for part in parts], fed, None if is_read_again else pipe)
    elif node.type == "heredoc_redirect" and re.match(r"\d?<<-?\s*\w", _text(node)):
        for substituted in _text(node).split("`")[1::2]:  # which the grammar takes for plain text
            yield from commands_of(substituted)


def _word(node: Node) -> str:
    if node.type.endswith(("expansion", "substitution")):
        return "~" if _text(node).strip("${}") in ("HOME", "PWD") else "$"
    if node.type in ("raw_string", "ansi_c_string"):
        return _text(node).removeprefix("$")[1:-1].replace("\\n", "\n")
    if node.type in ("string", "concatenation", "command_name", "array"):
        # The grammar leaves the line ends of a string out of its parts.
        parts, ends = node.named_children, [node.end_byte] + [each.end_byte for each in node.named_children]
        return "".join(
            "\n" * (part.start_byte > end) + _word(part) for part, end in zip(parts, ends, strict=False)
        )
    return _text(node).replace("\\", "") if node.type == "word" else _text(node).replace('\\"', '"')


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
