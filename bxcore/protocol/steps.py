"""The `memory` tool's arguments in one shape, whichever the action."""

from boxmaker.bxcore.protocol.messages import (
    Add,
    Args,
    Consolidate,
    Drop,
    Keep,
    Move,
    New,
    Remove,
    Replace,
    Rewrite,
    Step,
    TakeNote,
)


def steps_of(args: Args) -> list[Step]:
    """Any write as the steps of a consolidate."""
    match args:
        case Add() | TakeNote():
            return [New(args.text)]
        case Replace():
            return [Rewrite(args.old, args.text)]
        case Remove():
            return [Drop(args.old)]
        case Consolidate():
            return args.entries


def texts_of(args: Args) -> list[str]:
    return [step.text for step in steps_of(args) if isinstance(step, New | Rewrite)]


def olds_of(args: Args) -> list[str]:
    return [step.old for step in steps_of(args) if isinstance(step, Keep | Rewrite | Move | Drop)]
