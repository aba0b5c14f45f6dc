"""Little-endian Xtensa, with the call0 ABI (ESP8266) or the windowed one (ESP32).

| question                                          | module         |
|---------------------------------------------------|----------------|
| Which bytes of an executable section are code?    | `layout`       |
| Where in that code does each instruction start?   | `walk`         |
| What is the instruction at an address?            | `instructions` |
| Which addresses does a function use?              | `addresses`    |
"""
