"""Starts `bxctl`, and runs a hook before anything slow is imported."""

import gc
import os
import sys


def main() -> None:
    words, options = split_options(sys.argv[1:], ("--home", "--socket", "--release"))
    # A host waits for its hook, and takes typer's status for a usage error to mean "block the prompt".
    if words[:1] == ["hook"] and not {"-h", "--help"} & set(words):
        gc.disable()
        from boxmaker.bxctl.hosts import hook

        hook.run(words[1:], options.get("--home"), options.get("--socket"), options.get("--release"))
        os._exit(0)  # collecting garbage and taking the interpreter apart would be a tenth of the call
    else:
        import atexit

        from boxmaker.bxctl.app import run

        atexit.register(gc.freeze)  # a last collection would be a sixth of the call
        run(*split_options(sys.argv[1:], ("--home", "--memory-socket")))


def split_options(arguments: list[str], names: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    """Takes these options out of a command line, wherever they stand before a `--`."""
    words, options = [], {}
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if argument == "--":
            words += [argument, *rest]
        elif name in names:
            options[name] = value if equals else next(rest, "")
        else:
            words.append(argument)
    return words, options
