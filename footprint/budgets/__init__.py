"""Budgets, and the `check` command that judges a branch against them.

A budget limits one metric of a binary: its size (`max`), or its growth since the branch's base (`max_growth`).
Start with check.py, which runs the command and calls the others:

- merge_base.py finds the base commit, base_builds.py gets its sizes, and footers.py reads what accepts growth;
- judge.py compares one binary with its base, using rules.py for each budget (`review` uses those rules too),
  defaults.py where none is configured, new_regions.py for a region that the base lacks, and loosened.py for the
  limits that the branch has lifted;
- stack.py has the rule that a stack must not overflow, and says when the base's depth can be compared;
- unmatched.py refuses a budget that applies to nothing;
- results.py and reasons.py hold what comes out, for `render.views.check` to word.
"""
