"""`passlab compare`: two sides, from git refs or stored results, and the gate that judges them."""
