"""From sources to an executable. `stages/pipeline.py` lists the stages in order."""
