"""Implements `bxctl setup`: a new owner's first command."""

import io
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Option

from boxmaker.bxcore.errors import Code, Failure, explain
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions
from boxmaker.bxcore.text import count, one_line
from boxmaker.bxctl.commands import hosts, learning, model, serving
from boxmaker.bxctl.commands.options import DryRunFlag
from boxmaker.bxctl.commands.recall import recall
from boxmaker.bxctl.commands.terminal import confirm, say
from boxmaker.bxctl.commands.transfer import amounts, say_report
from boxmaker.bxctl.hosts.registry import HOSTS, describe, wiring_of
from boxmaker.bxctl.link.admin import fetch, target
from boxmaker.bxctl.link.connection import Link
from boxmaker.bxctl.link.launch import ensure_service, stop_service
from boxmaker.bxctl.link.units import Unit, unit_for, unit_named
from boxmaker.bxctl.trust.policy import Policy

QUERY_WORDS, SESSIONS_TRIED = 3, 50


class Offer(NamedTuple):
    what: str
    by_default: bool
    carry_out: Callable[[], object]
    detail: str = ""

    def is_wanted(self, yes: bool) -> bool:
        question = f"{one_line(self.what)}?"
        return self.by_default if yes else confirm(question, False, by_default=self.by_default)


def setup(
    yes: Annotated[bool, Option("--yes", "-y", help="Take the defaults, and ask nothing.")] = False,
    with_model: Annotated[bool, Option("--model", help="Have the model fetched by default.")] = False,
    with_service: Annotated[bool, Option("--service", help="Have the unit installed by default.")] = False,
    dry_run: DryRunFlag = False,
) -> None:
    """Find the agent hosts and the memory on this machine, and connect and import what you pick.

    By default it does all but download the model, install the service's unit, turn learning on
    and import a vault.
    """
    link = Link(target.home.root)
    offers = [*_unit(with_service), *_imports(link), *_connections(link), *_learning(), *_model(with_model)]
    say(f"Memory is kept in {_short(link.home.root)}. {'Setup can:' if offers else 'All is set up.'}")
    for offer in offers:
        say(one_line(f"  [{'x' if offer.by_default else ' '}] {offer.what}{offer.detail}"))
    if dry_run:
        say("dry run: nothing was changed")
        return
    failed = 0
    for offer in [offer for offer in offers if offer.is_wanted(yes)]:
        say(f"\n{one_line(offer.what)}", bold=True)
        try:
            offer.carry_out()
        except (Failure, OSError) as error:  # the other steps do not depend on it
            was_declined = isinstance(error, Failure) and error.code == Code.NOT_CONFIRMED
            cause = explain(error) if isinstance(error, OSError) else error.text
            say(one_line(cause), colour=None if was_declined else "red")
            failed += not was_declined
    ensure_service(link)
    _recall_something()
    if failed:
        raise Failure(Code.FAILED, f"{count(failed, 'step')} failed; mend that, and run `bxctl setup` again")


def _connections(link: Link) -> Iterator[Offer]:
    wirings = [wiring_of(name, link) for name in HOSTS]
    if not (installed := [wiring for wiring in wirings if wiring.installed()]):
        titles = ", ".join(wiring.host.title for wiring in wirings)
        say(f"No agent host was found. `bxctl connect` knows {titles}.")
    for wiring in installed:
        host = wiring.host
        with suppress(Failure):  # connecting will name the fault in its settings
            if wiring.connected():
                say(f"{host.title} is connected already.")
                continue
        yield Offer(f"Connect {host.title}", True, partial(hosts.connect_after_import, host.name))


def _imports(link: Link) -> Iterator[Offer]:
    from boxmaker.bxctl.importing.items import ImportItem, ImportRun
    from boxmaker.bxctl.importing.run import run_import
    from boxmaker.bxctl.importing.sources import findings_at, memories_here

    def bring(paths: list[Path]) -> None:
        say_report(run_import(paths, ImportRun(link, policy, lenient=True), dry_run=False), briefly=True)

    policy = Policy(link.home)
    for found in memories_here():
        findings = findings_at(found.paths, ImportRun(link, policy, lenient=True))
        if counts := Counter(item.kind for item in findings if isinstance(item, ImportItem)):
            detail = f": {amounts(counts)} in {', '.join(map(_short, found.paths))}"
            yield Offer(f"Import {found.title}", found.by_default, partial(bring, found.paths), detail)


def _learning() -> Iterator[Offer]:
    found = [host for host in learning.LearningHost if shutil.which(describe(host).program)]
    if found and not (target.remotes or learning.job_file().exists()):
        what = f"Learn your rules from each session, with {describe(found[0]).title}"
        yield Offer(what, False, partial(learning.on, found[0]), ": it says what is sent, and asks")


def _model(by_default: bool) -> Iterator[Offer]:
    if not target.home.model.exists() and (by_default or find_spec("onnxruntime")):
        yield Offer("Fetch the model for search by meaning", by_default, model.pull, ": a download of 134 MB")


def _unit(by_default: bool) -> Iterator[Offer]:
    unit = unit_named("memoryd")
    if not unit_for(target.home) and (by_default or shutil.which(unit.control[0])):
        what = f"Run memoryd under {unit.manager} from each login"
        yield Offer(what, by_default, partial(_install, unit), ": otherwise it starts when needed")


def _install(unit: Unit) -> None:
    with redirect_stdout(io.StringIO()) as by_hand:
        serving.install()
    if not unit.enable():
        return say(by_hand.getvalue(), end="")
    stop_service(target.admin_socket)  # whatever needs the service next starts the unit
    return say(f"{unit.name} is enabled. {unit.advice}")


def _recall_something() -> None:
    notes = (view.note for view in fetch(ListNotes()) if not view.superseded)
    texts = [note.text for note in notes if not note.untrusted and note.class_ != "secret"]
    sessions = fetch(ListSessions(newest_first=True, titles=True, limit=SESSIONS_TRIED))
    texts += [session.title for session in sessions if not session.untrusted and session.class_ != "secret"]
    words = next(filter(None, (re.findall(r"[^\W\d_]{4,}", text) for text in texts)), None)
    if words:
        query = sorted(dict.fromkeys(word.lower() for word in words), key=len, reverse=True)[:QUERY_WORDS]
        say(f"\nYour memory is ready. `bxctl recall {' '.join(query)}` finds:", bold=True)
        recall(query, limit=1)
    else:
        say("\nmemoryd is running. Try `bxctl memory note 'We ship on Mondays.'` and `bxctl recall ship`.")


def _short(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
