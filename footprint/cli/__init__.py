"""The command line. Each command has one file, which parses its options, calls one function and shows the result.

`main` is the entry point, and `dispatch` finds the command. `options` has the options that commands share, and
`console` and `progress` do the printing.
"""
