"""Late root placement. `plan.py` lists its steps in order."""

from passlab.roots.model import Explanation, FunctionStats, Placement, SafepointSlots
from passlab.roots.placement import explain, explain_all, place

__all__ = [
    "Explanation",
    "FunctionStats",
    "Placement",
    "SafepointSlots",
    "explain",
    "explain_all",
    "place",
]
