"""What a comparison asks of each side's own passlab, which may be of another version.

    python -m passlab.workflow.revision plan RESULTS ROLE OVERRIDES    in the side's project
    python -m passlab.workflow.revision relink LINKABLE SEED OUTPUT

These, the build job's command and the records in model/cells.py are what PROTOCOL is a version of.
"""

import json
import sys
from pathlib import Path

from passlab.compiler.linker import linkable
from passlab.support.errors import PasslabError


def plan(results: str, role: str, overrides: str) -> None:
    """Fetch what the side needs, tell its build jobs what to do, and write RESULTS/ROLE.json."""
    from passlab.workflow.side import plan_here  # relinking has no time for these imports

    plan_here(Path(results), role, json.loads(overrides))


def relink(folder: str, seed: str, output: str) -> None:
    linkable.relink(Path(folder), int(seed), Path(output))


if __name__ == "__main__":
    try:
        {"plan": plan, "relink": relink}[sys.argv[1]](*sys.argv[2:])
    except (PasslabError, OSError) as error:
        sys.exit(str(error))
