"""Late root placement. `plan.py` lists its steps in order."""
