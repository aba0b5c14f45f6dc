"""The worst-case stack depth of a linked program.

Start with `analysis.py`, which takes these steps. `result.py` has what they give.

| step                                       | module                                                       |
|--------------------------------------------|--------------------------------------------------------------|
| index the functions and the constant data  | `program`, `listing`                                         |
| say what each instruction does             | `processors/`, in terms of `effects` on a `state` of `values` |
| find a function's frame and its calls      | `walker/`, with `switch_tables`; see `function`              |
| find where each indirect call can go       | `indirect/`                                                  |
| find the entry points and their stacks     | `entries/`                                                   |
| join these and the user's `settings`       | `call_graph`                                                 |
| find the deepest paths                     | `depth`, with `cycles` and `unknowns`                        |

A function is known by the address of its first instruction. A depth counts the bytes from where the stack pointer
was before the function was called, so it includes a return address that the call pushed.
"""
