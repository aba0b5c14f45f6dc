"""Proving that nothing writes a variable.

Start with `search`, which picks the functions to look at. `walk` follows an address through one of them and into its
callees, with the instructions' effects from `binary.stack`. That package may forget a value whenever it likes, so
`state` has registers that never lose one of our addresses, and `machines` knows the instructions whose effects leave
something out. `ledger` notes what happens to each variable. Whatever cannot be followed counts as a write.
"""
