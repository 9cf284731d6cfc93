"""The command that execute.jl waits for: FOLDER/NAME.ll becomes FOLDER/final/NAME.ll."""

import re
import sys
from pathlib import Path

from passlab.compiler.gc.checker import check
from passlab.compiler.gc.lowering.final import lower
from passlab.compiler.gc.lowering.julia import JuliaTarget
from passlab.compiler.gc.placement.module import place
from passlab.experiment.peers.julia.frames import with_literal_addresses
from passlab.model import axes

UNROOTED = "across_a_collection"


def finish(late, path):
    path.parent.mkdir(exist_ok=True)
    path.write_text(with_literal_addresses(lower(late, JuliaTarget(), path.name)))


def main(folder):
    for path in folder.glob("*.ll"):
        late = place(path.read_text(), axes.resolve(), path.name).text
        assert not check(late, path.name), check(late, path.name)[0]
        finish(late, folder / "final" / path.name)
        if path.stem == UNROOTED:
            slots = re.findall(r"(%\S+) = call ptr @julia.get_gc_frame_slot", late)
            stores = "|".join(rf"^  store .*, ptr {re.escape(slot)}(,.*)?\n" for slot in slots)
            broken = re.sub(stores, "", late, flags=re.MULTILINE)
            finish(broken, folder / "final" / f"{UNROOTED}.unrooted.ll")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
