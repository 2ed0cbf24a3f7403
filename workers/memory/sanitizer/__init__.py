"""Decides what memory refuses, flags and masks, by pure functions over one table of rules.

`views` undoes disguises, `rule` says what a row is and how it matches, and `checks` applies the table.
The rows are in `secrets`, `structure`, `steering` and `payloads`. Any part of the project may import this.
"""

from boxmaker.workers.memory.sanitizer.checks import (
    as_shown,
    defuse,
    flag,
    mask,
    mask_together,
    refuse,
    verdict,
    without_masks,
)

__all__ = ["as_shown", "defuse", "flag", "mask", "mask_together", "refuse", "verdict", "without_masks"]
