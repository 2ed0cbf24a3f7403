"""The ledger holds what was decided and sent: its `records`, their `state`, and its `file`."""
