"""Gets the ledger's waiting items into Honcho, once each and in order."""
