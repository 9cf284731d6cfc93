"""Sources that a program names and does not hold, fetched once into the cache:

- `spec` is what the user types;
- `download` gets a file, `pypi` a source archive by pip's `settings`, and `commits` a git tree;
- `unpack` writes its files, within `limits`, and `store` keeps them.
"""

from passlab.support.archives.spec import Archive
from passlab.support.archives.store import unpacked

__all__ = ["Archive", "unpacked"]
