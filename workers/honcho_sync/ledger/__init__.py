"""What was decided and sent: its `records`, the `state` that they add up to, and its `file`."""
