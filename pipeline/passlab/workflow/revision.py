"""What a comparison asks of each side's own passlab, which may be of another version.

    python -m passlab.workflow.revision plan RESULTS ROLE OVERRIDES    in the side's project
    python -m passlab.workflow.revision relink                         see experiment/relinkers.py
    python -m passlab.workflow.revision rebuild SPEC REPORT STAGE...

These, the build job's command and the records in model/cells.py and model/rebuilds.py are what
PROTOCOL is a version of.
"""

import json
import sys
from pathlib import Path

from passlab.support.errors import PasslabError

if __name__ == "__main__":
    verb, *words = sys.argv[1:]
    try:
        if verb == "relink":
            from passlab.experiment import relinkers

            relinkers.serve()
        elif verb == "rebuild":
            from passlab.experiment.rebuilder import serve

            sys.exit(serve(Path(words[0]), Path(words[1]), words[2:]))
        else:
            from passlab.workflow.side import plan_here

            plan_here(Path(words[0]), words[1], json.loads(words[2]))
    except (PasslabError, OSError) as error:
        sys.exit(str(error))
