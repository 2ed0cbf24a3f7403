"""The turns that adapters keep in `run/hosts/` until they can report them. A forget must reach them."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path


def waiting_files(folder: Path, is_reached: Callable[[str, str, str], bool]) -> Iterator[Path]:
    """The files of the turns for whose session, prompt and reply `is_reached` holds."""
    for path in (*folder.glob("*.prompt*"), *folder.glob("*.turn*")):
        if not path.name.removesuffix(".new").endswith((".prompt", ".turn")):
            continue
        try:
            turn = json.loads(path.read_bytes())
            if is_reached(turn["session"], turn.get("user") or "", turn.get("reply") or ""):
                yield path
        except FileNotFoundError:
            continue
        except (ValueError, TypeError, KeyError):  # half of one, which a crash left and nothing will deliver
            yield path
