"""The runtime's assembly and the layout of native frames, under the runtime's own paths."""

from pathlib import Path

FOLDER = Path(__file__).parent
