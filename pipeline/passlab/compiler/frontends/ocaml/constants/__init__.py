"""Constant lifting, in the order it runs: aliases, inconstants, lift, toplevel, order."""
