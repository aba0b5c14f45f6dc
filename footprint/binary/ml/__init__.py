"""The TFLite models in a binary, and the TensorFlow Lite Micro (TFLM) kernels and arenas that run them.

Start with `report.py`, which puts the parts together into the `ModelReport` of `figures.py` and `notes.py`.

| job                                                | module                                 |
|----------------------------------------------------|----------------------------------------|
| find the models in a file                          | `find_models`, with `signature`        |
| read one model                                     | `model_reader`, on top of `flatbuffer` |
| recognise an ExecuTorch program                    | `executorch`                           |
| find the linked kernels, and what each one costs   | `kernels`                              |
| match operators to kernels, and write the resolver | `operators`                            |
| write a model without what TFLM never reads        | `strip/`                               |
"""
