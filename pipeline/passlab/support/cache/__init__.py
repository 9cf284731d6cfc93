"""The cache of build stages. A key is what was read:

- `keys` digests values and files;
- `code` digests a module of this package with all that it imports;
- `reads` records what a piece of work learnt of the machine, and tells if that still holds;
- `entries` keeps the results, and `space` keeps them within their limit.
"""

from passlab.support.cache.code import code_digest
from passlab.support.cache.entries import cached, traced
from passlab.support.cache.keys import digest, file_digest, root

__all__ = ["cached", "code_digest", "digest", "file_digest", "root", "traced"]
