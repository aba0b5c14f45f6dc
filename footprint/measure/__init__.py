"""Getting the figures of a commit: from the log where that is safe, otherwise by building it.

Start with `measurer`. It asks `reuse` whether a logged figure will do, has `builder` do the building, and writes
to the `store`. `placement` decides whether a build may run in the user's working tree.
"""
