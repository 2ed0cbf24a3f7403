"""Intake and sender on trio's mock clock, between a list of records and Honcho's model."""

import httpx
import trio

from boxmaker.bxcore.protocol.peers import Pulled
from boxmaker.bxcore.protocol.records import Edit, Erasure, Turn
from boxmaker.workers.honcho_sync.decide import Standing
from boxmaker.workers.honcho_sync.delivery.sender import Sender
from boxmaker.workers.honcho_sync.honcho import Honcho
from boxmaker.workers.honcho_sync.intake import Intake
from boxmaker.workers.honcho_sync.ledger.file import Ledger
from boxmaker.workers.honcho_sync.memory_feed import Loop, MemoryFeed
from tests.honcho import records
from tests.honcho.double import Double, is_write


class Log(MemoryFeed):
    def __init__(self):
        self.records = []
        self.labels = {}

    def commit(self, record):
        record.seq = len(self.records) + 1
        self.records.append(record)
        return record

    def turn(self, user, session="s", **fields):
        number = 1 + sum(isinstance(old, Turn) and old.session == session for old in self.records)
        return self.commit(records.turn(user, session=session, **{"turn": number} | fields))

    def edit(self, *changes, **fields):
        return self.commit(records.edit(*changes, **fields))

    def forget(self, *erased, **erasure):
        for record in erased:
            if isinstance(record, Edit):
                for entry in record.items():
                    entry.text = ""
            else:
                record.user, record.reply, record.erased = "", "", True
        self.edit(erases=Erasure({record.seq: [] for record in erased}, **erasure))

    async def pull(self, after):
        return Pulled(self.records[after:], max(after, len(self.records)), len(self.records))

    async def fetch(self, seqs):
        return [self.records[seq - 1] for seq in seqs if 0 < seq <= len(self.records)]

    async def turns(self, session, first, last):
        turns = [record for record in self.records if isinstance(record, Turn) and record.session == session]
        return [turn for turn in turns if first <= turn.turn <= last]

    async def standings(self, records):
        return {record.session: self.labels.get(record.session, Standing()) for record in records}


class Rig(httpx.AsyncBaseTransport):
    """Beside the double's faults: "refuse", and a number, for a write that lands after so many seconds."""

    def __init__(self, folder, nursery):
        self.honcho = Double()
        self.log = Log()
        self.path = folder / "ledger.jsonl"
        self.path.write_text(f'{{"type":"began","time":"{records.BEGAN}"}}\n')
        self.times = []  # of each request
        self._nursery = nursery
        self.restart()

    def restart(self, **workspaces):
        settings = records.settings(**workspaces)
        self.ledger = Ledger(self.path)
        self.intake = Intake(self.ledger, self.log, settings)
        self.sender = Sender(self.ledger, self.log, Honcho(settings, transport=self), settings)

    async def run(self, seconds=3600):
        await self.intake.catch_up()
        with trio.move_on_after(seconds):
            await Loop(self.sender.step, self.sender.wait).run()

    def said(self, workspace="agent", session=None):
        return [text for text in self.honcho.texts(workspace, session) if text != "Hi"]

    @property
    def writes(self):
        return sum(is_write(method, target) for method, target, _ in self.honcho.requests)

    async def handle_async_request(self, request):
        await trio.lowlevel.checkpoint()
        self.times.append(trio.current_time())
        asked = (request.method, request.url.raw_path.decode(), "", request.content)
        match fault := self.honcho.fault_for(asked[0], asked[1], request.content):
            case None:
                status, value = self.honcho.answer(*asked)
                return httpx.Response(status, json=value)
            case "refuse":
                raise httpx.ConnectError("refused")
            case int():
                self._nursery.start_soon(self._land, fault, asked)
                await trio.sleep_forever()
            case "drop":
                self.honcho.answer(*asked)
                raise httpx.ReadError("reset")
            case "500-after":
                self.honcho.answer(*asked)
        headers = {"429": {"Retry-After": "90"}, "307": {"Location": "/elsewhere"}}.get(fault)
        return httpx.Response(int(fault[:3]), headers=headers)

    async def _land(self, seconds, asked):
        await trio.sleep(seconds)
        self.honcho.answer(*asked)
