"""Damaged IR through the parser and root placement: python -m tests.perf.mutations [COUNT]"""

import sys

from tests.compiler.ir.mutations import sweep

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 10_000
    refused, crashes = sweep(range(count))
    print(*crashes, sep="\n")
    print(f"{count} mutations: {refused} refused with a message, {len(crashes)} tracebacks")
    sys.exit(bool(crashes))
