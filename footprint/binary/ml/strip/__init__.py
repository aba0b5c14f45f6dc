"""`footprint model --strip`: writing a model without what TFLM never reads.

Start with `command.py`. `unpack` turns a flatbuffer into the tables of `schema`, `unread` takes out what TFLM does
not read, `pack` makes a flatbuffer of the rest, and `c_array` makes source code of that.

Nothing here imports the `tflite` package. Its readers skip a field that is newer than they are without a word, and
it takes longer to import than `advise` may spend on a model.
"""
