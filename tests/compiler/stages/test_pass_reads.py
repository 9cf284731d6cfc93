"""A user's Python pass is run again when anything that it read has changed."""

import pytest

from passlab.compiler.stages import pipeline
from passlab.support.cache import reads
from tests.compiler.stages.support import write
from tests.compiler.stages.test_user_passes import status, with_pass

# The code that finds N, the file that holds it, and that file's text.
READERS = {
    "a data file": ("N = int(open('data/n.txt').read())", "data/n.txt", "{}"),
    "a relative import": ("from pack import N", "pack/inner.py", "N = {}"),
    "an import by name": ("N = __import__('val' + 'ue').N", "value.py", "N = {}"),
    "PYTHONPATH": ("from elsewhere import N", "far/elsewhere.py", "N = {}"),
    "new module": ("import colorsys; N = getattr(colorsys, 'N', 2)", "colorsys.py", "N = {}"),
    "new file": ("try: N = int(open('n.txt').read())\nexcept OSError: N = 2", "n.txt", "{}"),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_python_pass_depends_on_all_that_it_reads(tmp_path, monkeypatch, reader):
    code, name, text = READERS[reader]
    script = f"{code}\ndef go(ir):\n    return ir.replace('ret i32 2', f'ret i32 {{N}}')\n"
    write(tmp_path, {"mine.py": script, "pack/__init__.py": "from .inner import N"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "far"))
    chosen = with_pass(tmp_path, python="mine.py:go", when="after")
    if not reader.startswith("new"):
        write(tmp_path, {name: text.format(2)})
    assert status(chosen) == 2
    with reads.recording() as seen:
        pipeline.build(chosen)
    assert reads.hold(seen.states)
    write(tmp_path, {name: text.format(3)})
    assert not reads.hold(seen.states)
    assert status(chosen) == 3
