"""How hard the harnesses try: briefly by default, and at length with SOAK=1."""

import os

SOAK = os.environ.get("SOAK") == "1"


def effort(quick, soak):
    return soak if SOAK else quick
