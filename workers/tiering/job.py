"""Runs a tiering job once: gather the facts, decide, write, and say why."""

from collections import Counter
from datetime import datetime

from boxmaker.bxcore.errors import Code, Failure
from boxmaker.bxcore.home import Home
from boxmaker.bxcore.protocol.jobs import IdentityRow, JobReport, JobStep, ModelOptions, RunJob, TierOptions
from boxmaker.bxcore.protocol.messages import JOB_PREFIX, Args
from boxmaker.bxcore.protocol.owner import ListNotes, ListSessions
from boxmaker.bxcore.protocol.peers import JobWrite, ShowIdentity
from boxmaker.bxcore.text import count
from boxmaker.workers.tiering import model, proposals, recalls
from boxmaker.workers.tiering.evidence import unfit
from boxmaker.workers.tiering.memory_client import MemoryClient
from boxmaker.workers.tiering.plan import Facts, make_plan


class TierJob:
    def __init__(self, request: RunJob, options: TierOptions, memory: MemoryClient, home: Home) -> None:
        self._request = request
        self._options = options
        self._memory = memory
        self._home = home

    def run(self, review: bool) -> JobReport:
        if not self._options.model:
            return self._follow_plan(review)
        try:
            return self._follow_model(self._options.model)
        except Failure as failure:
            if failure.code not in (Code.MODEL, Code.MISCONFIGURED):
                raise
            lead = f"the model was of no use ({failure.text}), so the plain plan ran: "
        report = self._follow_plan(review)
        report.summary = lead + report.summary
        return report

    def _follow_plan(self, review: bool) -> JobReport:
        plan = make_plan(self._gather(review), self._options)
        report = JobReport(summary="", steps=[step for each in plan.promotions for step in each.steps])
        self._request.require(report.effects)
        outcomes = Counter(
            self._write(each.as_write(), [each.note.id], each.steps[-1]) for each in plan.promotions
        )
        planned, applied, staged = (outcomes.pop(outcome, 0) for outcome in ("planned", "applied", "staged"))
        parts = [
            planned and f"would promote {count(planned, 'note')}; nothing was changed",
            applied and f"promoted {count(applied, 'note')}",
            staged and f"staged {count(staged, 'promotion')}; see `bxctl memory pending`",
            *(f"{count(number, 'promotion')} failed as `{code}`" for code, number in outcomes.items()),
        ]
        summary = ", ".join(part for part in parts if part) or "nothing to promote"
        return JobReport(ok=not outcomes, summary=summary, steps=report.steps + plan.misses)

    def _gather(self, review: bool) -> Facts:
        notes = self._memory.fetch_all(ListNotes())
        return Facts(
            now=datetime.now().astimezone(),
            notes=notes,
            sightings=recalls.sightings_of(notes, self._home.recalls),
            identity=self._memory.fetch(ShowIdentity()),
            sessions={session.id: session for session in self._memory.fetch_all(ListSessions())},
            review=review,
        )

    def _follow_model(self, options: ModelOptions) -> JobReport:
        identity = self._memory.fetch(ShowIdentity())
        # A model answers differently each time, so asking again would pile up rival proposals.
        if waiting := sum(write.session == JOB_PREFIX + self._request.name for write in identity.staged):
            return JobReport(summary=f"waiting for your review of {count(waiting, 'earlier proposal')}")
        instructions = proposals.instructions(identity, self._options)
        entries = [
            IdentityRow(file=file.name, text=entry.text)
            for file in identity.files
            for entry in file.entries
            if not entry.breaks
        ]
        room = options.max_characters - len(instructions) - sum(len(row.render()) + 1 for row in entries)
        retired, notes = set(identity.retired_notes), self._memory.fetch_all(ListNotes())
        fit = [view for view in notes if not unfit(view) and view.note.id not in retired]
        shown = proposals.notes_to_show(list(recalls.note_rows(fit, self._home.recalls)), room)
        if not (entries or shown):
            return JobReport(summary="nothing to promote")
        listing = "".join(f"{row.render()}\n" for row in entries + shown)
        proposal = model.ask(options, self._home.jobs, instructions, listing, proposals.Proposal)
        steps, outcomes = list[JobStep](), []
        for call in proposals.usable(proposal.as_writes(), identity):
            steps += proposal.steps_in(call.file)
            outcomes.append(self._write(call, proposals.sources(call, shown), steps[-1], review=True))
        if planned := outcomes.count("planned"):
            summary = f"would stage {count(planned, 'proposal')} of the model; nothing was changed"
        elif staged := outcomes.count("staged"):
            summary = f"staged {count(staged, 'proposal')} of the model; see `bxctl memory pending`"
        else:
            raise Failure(Code.MODEL, f"its proposal ended as `{outcomes[0]}`")
        return JobReport(summary=summary, steps=steps)

    def _write(self, args: Args, promotes: list[str], step: JobStep, review: bool = False) -> str:
        """Makes a write, and puts its answer on `step`. Returns a word for how it went."""
        if self._request.dry_run:
            return "planned"
        reply = self._memory.request(JobWrite(self._request.name, args, promotes, review))
        step.outcome = reply.text
        if not reply.ok:
            return reply.code or "failed"
        return "staged" if reply.pending else "applied"
