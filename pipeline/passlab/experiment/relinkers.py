"""Layouts by another passlab's code, from one process that stays, since starting it is slow.

Each request and each answer is a line of JSON. An answer is null, or a failure's cause and whether
it is transient.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from passlab.compiler.linker.linkable import relink
from passlab.support.errors import PasslabError, ToolError


class Relinker:
    """`command` starts `serve`. It ends with `close`, or with this process."""

    def __init__(self, command: Sequence[str]) -> None:
        pipe, self._lock = subprocess.PIPE, threading.Lock()
        self._server = subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0)

    def __call__(self, linkable: Path, seed: int, output: Path) -> None:
        assert self._server.stdin and self._server.stdout
        request = json.dumps([str(linkable), seed, str(output)])
        with self._lock:
            with suppress(BrokenPipeError):
                self._server.stdin.write(f"{request}\n".encode())
            answer = self._server.stdout.readline()
        if not answer:
            status = self._server.wait()
            raise ToolError(
                f"relink: its own passlab ended with status {status}", transient=status < 0
            )
        if failure := json.loads(answer):
            raise ToolError(failure[0], transient=failure[1])

    def close(self) -> None:
        self._server.communicate()


def serve() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        linkable, seed, output = json.loads(line)
        failure = None
        try:
            relink(Path(linkable), seed, Path(output))
        except (PasslabError, OSError) as error:
            failure = str(error), isinstance(error, OSError) or getattr(error, "transient", False)
        print(json.dumps(failure), file=answers, flush=True)
