"""Where a program starts to run, and on which stacks. Start with `find.py`; `entry_point.py` has what it gives.

| question                                        | module                                                    |
|-------------------------------------------------|-----------------------------------------------------------|
| what does the processor or the C library start? | `cortex_m`, `avr`, `trap_vectors`, `hosted`               |
| which interrupts has a Cortex-M?                | `vector_tables`, and `ram_vectors` for those set later    |
| which tasks are there?                          | `tasks`, with `kernels` and `zephyr`                      |
| what else takes room on a task's stack?         | `task_context`                                            |
| how large is the main stack?                    | `stack_size`                                              |
| what do the settings name?                      | `configured`                                              |
| how deep is each stack, given the paths?        | `combine`                                                 |

They search the program with `arguments`, `instructions` and `symbols`, and `notes` says what they could not find.
"""
