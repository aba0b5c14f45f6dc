"""`footprint tune`: the search for the build variables that give the smallest binary that is still good enough.

Start with `tune.py`. It turns the [tune] section into a plan (`plan`, `space`, `objective`), lets `search` decide
what to try, has `trial_builder` build it, and returns a `result.TuneResult`. `suggest` writes a first [tune].

`advise` builds a project's targets for `footprint advise`, and `verify` tries its findings as trials.

The words are those of footprint.toml and docs/tune.md:

- A *knob* is a choice between several values of one or more build variables. The *scale* is an integer variable
  whose every value is built first. A *configuration* is one choice for each of them.
- A *trial* is one configuration, built and measured. The user's `evaluate` command scores it. `validate` scores
  only the answer and the reference, on held-out data.
- The *baseline* is the trial that the search starts from: every knob at its first value, with the best value of
  the scale. The *reference* is the trial that `max_loss` is measured from; by default it is the baseline.
"""
