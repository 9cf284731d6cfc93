"""What a comparison asks of each side's own passlab, which may be of another version.

    python -m passlab.workflow.revision plan RESULTS ROLE OVERRIDES    in the side's project
    python -m passlab.workflow.revision relink LINKABLE SEED OUTPUT
    python -m passlab.workflow.revision rebuild SPEC REPORT STAGE...   if a build has `origins`

These, the build job's command and the records in model/cells.py and model/rebuilds.py are what
PROTOCOL is a version of.
"""

import json
import sys
from pathlib import Path

from passlab.compiler.linker import linkable
from passlab.support.errors import PasslabError

if __name__ == "__main__":
    verb, folder, *words = sys.argv[1:]
    try:
        if verb == "relink":
            linkable.relink_once(Path(folder), int(words[0]), Path(words[1]))
        elif verb == "rebuild":
            from passlab.experiment.rebuilder import serve

            sys.exit(serve(Path(folder), Path(words[0]), words[1:]))
        else:
            from passlab.workflow.side import plan_here  # relinking has no time for this import

            plan_here(Path(folder), words[0], json.loads(words[1]))
    except (PasslabError, OSError) as error:
        sys.exit(str(error))
