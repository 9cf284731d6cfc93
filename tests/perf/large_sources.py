"""Build time and memory on generated OCaml sources, at a tenth of full size and at full size.

Each build starts with only the library cached, and its output is checked.
"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path


def list_literal(size):
    items = "; ".join(f'({n}, "s{n}")' for n in range(size))
    return f"let l = [{items}]\nlet () = print_int (List.length l)", size


def array_literal(size):
    items = "; ".join(f"{n}.5" for n in range(size))
    return f"let a = [|{items}|]\nlet () = print_int (Array.length a)", size


def functions(size):
    lines = ["let f0 x = [x]"]
    lines += [f"let f{n} x = if x < 0 then [] else {n} :: f{n - 1} (x + 1)" for n in range(1, size)]
    call = f"let () = print_int (List.length (f{size - 1} (Sys.opaque_identity 0)))"
    return "\n".join([*lines, call]), size


def match(size):
    cases = "\n".join(f'| "k{n}" -> (x + {n}, string_of_int x)' for n in range(size))
    call = f'let () = print_int (fst (f (Sys.opaque_identity "k{size - 1}") 1))'
    return f'let f key x = match key with\n{cases}\n| _ -> (0, "")\n{call}', size


def build(folder, text, expected, settings):
    source = folder / "large.ml"
    source.write_text(f'{text}\nlet () = ignore (Sys.opaque_identity "{uuid.uuid4()}")')
    argv = [sys.executable, "-m", "passlab", "build", source, "-o", folder / "large", *settings]
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(argv).pid, 0)
    seconds = time.monotonic() - started
    assert status == 0
    assert subprocess.check_output([folder / "large"]) == str(expected).encode()
    return seconds, usage.ru_maxrss / 1024


def main():
    shapes = {list_literal: 100_000, array_literal: 100_000, functions: 5_000, match: 2_000}
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch), *list_literal(1), sys.argv[1:])
        for shape, size in shapes.items():
            tenth, full = (
                build(Path(scratch), *shape(n), sys.argv[1:]) for n in (size // 10, size)
            )
            print(
                f"{shape.__name__:14} {size:7,}: {full[0]:5.1f} s, {full[1]:5.0f} MB; "
                f"{full[0] / tenth[0]:.1f}× the time and {full[1] / tenth[1]:.1f}× the memory "
                "of a tenth of the size",
                flush=True,
            )


if __name__ == "__main__":
    main()
