"""Following every path through one function, to find its frame and the depth at each of its calls.

Start with `walks`, which chooses among three ways. `plain` looks only at the stack pointer, and is enough for most
functions; `thumb` does the same more quickly for Thumb code.
`paths` follows the registers too, with the help of:

| module           | job                                                                   |
|------------------|-----------------------------------------------------------------------|
| `labels`         | what is known where paths meet, and which label to walk on from       |
| `stack_pointer`  | the frame, and what to do where the stack pointer is not simply known |
| `exits`          | the calls, tail calls and returns                                     |
| `indirect_jumps` | telling a `switch` from a tail call through a pointer                 |
| `unreached`      | code to which no known path leads, such as an exception's landing pad |
"""

from footprint.binary.stack.walker.walks import FunctionWalks as FunctionWalks
