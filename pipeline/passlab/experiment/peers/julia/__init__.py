"""Julia as a corpus, as a peer for root placement, and as a target for final lowering."""
