"""What refers to what in a linked program, and so why each symbol is in it.

Start with `graph.py`, which builds the graph of references, or with `why.py`, the command that uses it.

The unit throughout is the piece (`binary.attribution.Piece`): a range of addresses that belongs to one symbol, or
to a label such as [strings] if it has no symbol. A piece's number is its index in `Image.pieces`.

| step                                   | module                                                      |
|----------------------------------------|-------------------------------------------------------------|
| find what lies at an address           | `address_space`                                             |
| find what is kept without a reference  | `roots`                                                     |
| find the references (`reference`)      | `collect`, which combines the next four                     |
|   in instructions                      | `code`, with a decoder from `machines/`                     |
|     in half of a large program         | `second_core`                                               |
|   in data                              | `pointers`                                                  |
|   in relocations                       | `relocations`                                               |
|   in Arm's unwind tables               | `unwind`                                                    |
| find chains, and what a symbol retains | `graph`                                                     |
| answer `footprint why`                 | `why`, with `lookup` and `archive_chain`; see `explanation` |
"""
