"""The axis `specialise`: takes the closures, tuples and boxes out of higher-order code.

LLVM cannot, since to it an allocation is an effect and a closure is memory. `rounds.py` lists the
passes in order.
"""
