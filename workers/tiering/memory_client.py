"""Asks the memory worker for what the jobs need."""

from typing import TypeVar

from boxmaker.bxcore.client.blocking import Client
from boxmaker.bxcore.protocol import wire
from boxmaker.bxcore.protocol.messages import Call, Listing

T = TypeVar("T")


class MemoryClient(Client):
    def fetch(self, call: Call[T]) -> T:
        return wire.result_of(call, self.request(call))

    def fetch_all(self, listing: Listing[list[T]]) -> list[T]:
        return list(wire.all_of(listing, self.request))
