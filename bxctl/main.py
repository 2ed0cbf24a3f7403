"""The entry point of `bxctl`."""


def main() -> None:
    from boxmaker.bxctl.app import run

    run()
