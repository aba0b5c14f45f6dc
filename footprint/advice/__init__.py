"""Ways to make one binary smaller, each with its size, its fix and its risk.

Start with `advise.py`, which runs each file of `rules/` on a `subject.Subject` and collects their `finding`s.
`savings` adds up findings that overlap, `need` picks a set that frees enough, and `fixes` words a change of flags
for the project's build system. Proving a finding by a rebuild is in `tuning`.

Wrong advice costs trust, so a rule that is in doubt says nothing.
"""
