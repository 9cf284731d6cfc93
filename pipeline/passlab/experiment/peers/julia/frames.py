"""The size of native stack frames, as the LLVM inside Julia lays them out.

Both passes' output goes through the same final lowering and code generator, so only root placement
differs. Julia's clean-up passes, which follow its own placement, are not run on either.
"""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from passlab.compiler import target
from passlab.compiler.gc.lowering.final import lower
from passlab.compiler.gc.lowering.julia import JuliaTarget
from passlab.compiler.ir import unquote
from passlab.experiment.peers.julia.host import Julia
from passlab.support.errors import ToolError
from passlab.support.files import read_text

_SCRIPT = Path(__file__).with_name("frames.jl")
_REMARKS = "-pass-remarks-analysis=prolog-?epilog"
_BATCH = 500
_ADDRESS_ALIAS = re.compile(r'^(@\S+|@"[^"]*") = private alias ptr, (inttoptr \(.*\))$', re.M)
_GLOBAL = re.compile(r'@(?:"[^"]*"|[-\w$.]+)')


def with_literal_addresses(text: str) -> str:
    """Julia names its objects by aliases of addresses, which only its JIT can compile."""
    addresses = {unquote(name[1:]): value for name, value in _ADDRESS_ALIAS.findall(text)}
    rest = _ADDRESS_ALIAS.sub("", text)
    return _GLOBAL.sub(lambda name: addresses.get(unquote(name[0][1:]), name[0]), rest)


def stack_bytes(julia: Julia, modules: Sequence[tuple[str, str]]) -> list[int]:
    """The frame of each (symbol, late-stage module), without the return address."""
    sizes = []
    for start in range(0, len(modules), _BATCH):
        batch = modules[start : start + _BATCH]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for number, (symbol, text) in enumerate(batch):
                final = with_literal_addresses(lower(text, JuliaTarget(), symbol))
                (folder / f"{number}.ll").write_text(final, encoding="utf-8")
            julia.run(_SCRIPT, folder, [target.FIXED_CPU], llvm_options=_REMARKS)
            for number, (symbol, _) in enumerate(batch):
                remarks = read_text(folder / f"{number}.remarks")
                size = re.search(rf"(\d+) stack bytes in function '{re.escape(symbol)}'", remarks)
                if size is None:
                    raise ToolError(f"{julia} did not report the frame of {symbol}")
                sizes.append(int(size[1]))
    return sizes
