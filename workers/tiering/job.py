"""Runs a tiering job once: gather the facts, decide, write, and say why."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.jobs import JobReport, JobStep, ModelOptions, RunJob, TierOptions
from boxmaker.bxcore.protocol.messages import JOB_PREFIX, Args, Consolidate, Keep, New, Rewrite, texts_of
from boxmaker.bxcore.protocol.peers import JobWrite
from boxmaker.bxcore.text import count
from boxmaker.workers.memory import sanitizer
from boxmaker.workers.tiering import proposals
from boxmaker.workers.tiering.evidence import unfit
from boxmaker.workers.tiering.listing import identity_rows
from boxmaker.workers.tiering.memory_client import MemoryClient
from boxmaker.workers.tiering.plan import Facts, Judgement, make_plan
from boxmaker.workers.tiering.recalls import RecallLogs, keys_of


class TierJob:
    def __init__(self, request: RunJob, options: TierOptions, memory: MemoryClient, logs: RecallLogs) -> None:
        self._request, self._name, self._dry_run = request, request.name, request.dry_run
        self._options = options
        self._memory = memory
        self._logs = logs
        self._steps: list[JobStep] = []

    def run(self, home: Home, review: bool) -> JobReport:
        if not self._options.model:
            return self._follow_plan(review)
        try:
            return self._follow_model(self._options.model, home)
        except Failure as failure:
            if failure.code not in (Code.MODEL, Code.MISCONFIGURED):
                raise
            self._steps = []
            report = self._follow_plan(review)
            report.summary = (
                f"the model was of no use ({failure.text}), so the plain plan ran: {report.summary}"
            )
            return report

    def _follow_plan(self, review: bool) -> JobReport:
        plan = make_plan(self._gather(review), self._options)
        steps = [_step("drop", stale) for stale in plan.outdated]
        steps += (step for promotion in plan.promotions for step in _promotion_steps(promotion))
        self._request.require(JobReport(summary="", steps=steps).effects)
        withdrawn = Counter(self._withdraw(stale) for stale in plan.outdated)
        outcomes = Counter(self._promote(promotion) for promotion in plan.promotions)
        self._steps += [_step("skip", miss) for miss in plan.misses]
        planned, applied, staged = (outcomes.pop(outcome, 0) for outcome in ("planned", "applied", "staged"))
        parts = [
            planned and f"would promote {count(planned, 'note')}; nothing was changed",
            applied and f"promoted {count(applied, 'note')}",
            staged and f"staged {count(staged, 'promotion')}; see `bxctl memory pending`",
            *(f"{count(number, 'promotion')} failed as `{code}`" for code, number in outcomes.items()),
            *(f"{count(number, 'withdrawal')} {outcome}" for outcome, number in withdrawn.items()),
        ]
        summary = ", ".join(part for part in parts if part) or "nothing to promote"
        return JobReport(ok=not outcomes, summary=summary, steps=self._steps)

    def _gather(self, review: bool) -> Facts:
        now = datetime.now().astimezone()
        sightings = self._logs.sightings(since=now - timedelta(days=self._options.window_days))
        identity, notes = self._memory.identity(), list(self._memory.notes())
        contenders = [
            view.note.text
            for view in notes
            if sum(len(sightings.get(key, ())) for key in keys_of(view)) >= self._options.min_hits
            and not unfit(view)
        ]
        return Facts(
            now=now,
            identity=identity,
            notes=notes,
            sightings=sightings,
            sessions=self._memory.sessions(),
            rules_met=_rules_met(contenders),
            review=review,
        )

    def _withdraw(self, stale: Judgement) -> str:
        self._steps.append(_step("drop", stale))
        return self._write(stale.as_withdrawal(), [], review=False)

    def _promote(self, promotion: Judgement) -> str:
        self._steps += _promotion_steps(promotion)
        return self._write(promotion.as_write(), [promotion.note.id], review=False)

    def _follow_model(self, model: ModelOptions, home: Home) -> JobReport:
        from boxmaker.workers.tiering.model import ask

        identity = self._memory.identity()
        # A model answers differently each time, so asking again would pile up rival proposals.
        if waiting := sum(write.session == JOB_PREFIX + self._name for write in identity.staged):
            return JobReport(summary=f"waiting for your review of {count(waiting, 'earlier proposal')}")
        instructions = proposals.instructions(identity, self._options)
        entries = identity_rows(identity.files, only_sound=True)
        room = model.max_characters - len(instructions) - sum(len(row.render()) + 1 for row in entries)
        shown = proposals.notes_to_show(self._memory.notes(), identity, self._logs.usage(), room)
        suspect = _rules_met(row.text for row in shown)
        shown = [row for row in shown if row.text not in suspect]
        rows = [*entries, *shown]
        if not rows:
            return JobReport(summary="nothing to promote")
        listing = "".join(f"{row.render()}\n" for row in rows)
        calls = ask(model, home.jobs, instructions, listing, proposals.Proposal).as_writes()
        rules_met = _rules_met(text for call in calls for text in texts_of(call))
        usable = proposals.usable(calls, identity, rules_met)
        outcomes = [self._propose(call, proposals.sources(call, shown)) for call in usable]
        if planned := outcomes.count("planned"):
            summary = f"would stage {count(planned, 'proposal')} of the model; nothing was changed"
        elif staged := outcomes.count("staged"):
            summary = f"staged {count(staged, 'proposal')} of the model; see `bxctl memory pending`"
        else:
            raise Failure(Code.MODEL, f"its proposal ended as `{outcomes[0]}`")
        return JobReport(summary=summary, steps=self._steps)

    def _propose(self, call: Consolidate, sources: list[str]) -> str:
        for step in call.entries:
            if isinstance(step, Keep):
                continue
            text = step.text if isinstance(step, New) else step.old
            if isinstance(step, Rewrite):
                text += f"\n-> {step.text}"
            action = str(step.__struct_config__.tag)
            self._steps.append(
                JobStep(action=action, file=call.file, text=text, reason="proposed by the model")
            )
        return self._write(call, sources, review=True)

    def _write(self, args: Args, promotes: list[str], review: bool) -> str:
        """Make a write, and put its answer on the latest step. Returns a word for how it went."""
        if self._dry_run:
            return "planned"
        reply = self._memory.write(JobWrite(self._name, args, promotes, review))
        self._steps[-1].outcome = reply.text
        if not reply.ok:
            return reply.code or "failed"
        return "staged" if reply.pending else "applied"


def _promotion_steps(promotion: Judgement) -> Iterator[JobStep]:
    for entry in promotion.displaces:
        reason = f"promoted on {entry.time[:10]}, and gives way to note {promotion.note.id}"
        yield JobStep(action="move", file=promotion.file, text=entry.text, reason=reason)
    yield _step("promote", promotion)


def _step(action: str, judgement: Judgement) -> JobStep:
    note = judgement.note
    return JobStep(action=action, file=judgement.file, text=note.text, reason=judgement.reason, note=note.id)


def _rules_met(texts: Iterable[str]) -> dict[str, str]:
    """Returns the rule for each text that the sanitizer would stop: a hand-written note has never met it."""
    return {text: rule for text in set(texts) if (rule := sanitizer.verdict(text).rule)}
