"""Tables of results, and the effects and verdicts computed from them."""
