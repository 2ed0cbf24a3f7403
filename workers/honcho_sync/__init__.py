"""The sync worker mirrors turns, identity entries and shares to Honcho.

`intake` pulls what the memory worker has committed, and `decide` makes items of it in the `ledger`.
`delivery` sends those that wait.
"""
