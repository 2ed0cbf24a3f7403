"""Judges a shell script. A fetcher or a remote address counts wherever it stands, unless known harmless."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from boxmaker.bxctl.trust import harmless
from boxmaker.bxctl.trust.outside import FETCHERS, is_instance, matches, may_fetch
from boxmaker.bxctl.trust.shell import commands_of

LONGEST_SCRIPT = 50_000  # characters; the parser can take quadratic time over a faulty one
MOST_WORDS = 64  # after a program's name, that are looked at
_ADDS_WORDS = ("xargs", "parallel")
_SHELLS = {"sh", "bash", "zsh", "dash", "ssh", "eval", "watch"}
_ALSO_WORDS = ("http", "https", "ftp", "nc")  # as in `pytest -k http`
# A remote that this very script adds is not yet the repository's own.
_ADDS_AND_FETCHES = r"(?s)(?>.*?\bremote +(add|set-url)\b).*\b(fetch|pull)\b"
# Under another scheme, a name without a dot is a container or a vault: `redis://cache`, `op://work/key`.
ADDRESS = (
    r"""(?i)(?:(?<![a-z])(?:https?|ftps?|s3|gs)://|://(?=[^\s/'"]{1,256}\.)|(?<![\w/.-])(?=www\.|git@))"""
    r"""([^\s'"`)\\;|,<>/]+)"""
)


class Judge(NamedTuple):
    outside: Sequence[str]  # the owner's additions to the fetchers
    inside: Sequence[str]  # and exceptions
    domains: Sequence[str]  # that the owner trusts

    def fetches(self, script: str) -> bool:
        try:
            return len(script) > LONGEST_SCRIPT or self._script_fetches(script)
        except RecursionError:  # nested too deeply to tell
            return True

    def _script_fetches(self, script: str) -> bool:
        if re.match(_ADDS_AND_FETCHES, script):
            return True
        may_run: set[int | None] = set()  # where output reaches a program that might run or fetch it
        for words, fed, reach in reversed(commands_of(script)):
            while words[0] in ("sudo", "time") and words[1:]:
                words = words[1:]
            is_inert = harmless.is_inert(words) and not _is_among(words, self.outside)
            is_judged = (reach in may_run or not is_inert) and may_fetch(" ".join(words + fed), self.outside)
            if is_judged and self._command_fetches(words, fed, is_handed_on=is_inert):
                return True
            if not (is_inert or words[0] in ("gh", "glab", "git", "curl")):
                may_run |= {reach, None}
        return False

    def _command_fetches(self, words: list[str], fed: list[str], is_handed_on: bool) -> bool:
        grows, is_shell = False, not _SHELLS.isdisjoint(word.rpartition("/")[2] for word in words)
        for position, word in enumerate(words):
            # Past the first word, a path is more likely a folder such as `src/http` than a program.
            program = word.rpartition("/")[2] if not position or "bin/" in word else word
            rest = [program.removesuffix(".exe"), *words[position + 1 : position + MOST_WORDS]]
            if grows or len(words) > position + MOST_WORDS:
                rest.append("$")
            grows = grows or program in _ADDS_WORDS
            if _is_among(rest, self.inside):
                return False
            if _is_among(rest, self.outside):
                return True
            if program == "git" and harmless.is_inert(rest) and not is_handed_on:
                return False
            is_plain_word = position and program in _ALSO_WORDS and not re.search("[.:$]", "".join(rest))
            if _is_among(rest, FETCHERS) and not is_plain_word:
                if not harmless.is_harmless(rest, self.domains):
                    return True
                if program not in ("ssh", "npm", "pnpm", "yarn"):  # which may run what follows
                    return False
            elif self._text_fetches(word, is_shell):
                return True
        return any(self._text_fetches(text, is_shell) for text in fed)

    def _text_fetches(self, text: str, is_shell: bool) -> bool:
        """Judges what an unknown program is given, which it may run as a script or open as an address."""
        is_script = len(text.split()) > 1 and may_fetch(text, self.outside)
        if is_script and self._script_fetches(re.sub(r"\A[\w.-]+=!?", "", text)):  # as in `--exec=curl a`
            return True
        hosts = [] if is_script and is_shell else re.findall(ADDRESS, text)
        return not all(harmless.is_trusted(host, self.domains) for host in hosts)


def _is_among(words: list[str], commands: Sequence[str]) -> bool:
    return any(matches(words[0], each.split()[:1]) and is_instance(words, each) for each in commands)
