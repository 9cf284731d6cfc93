"""The most that an archive may hold. Each is several times what llvm-project's source needs."""

from passlab.support.errors import PasslabError

DOWNLOAD_BYTES = 4 << 30
UNPACKED_BYTES = 16 << 30
FILES = 1_000_000
DEPTH = 100


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise PasslabError(f"it is over the limit of {limit:,} {what}")
