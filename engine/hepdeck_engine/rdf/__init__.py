"""Everything that touches ROOT, and so every use of its private `_distrdf` package.

A kernel comes in through `frames`, and a runner through `session`.
"""
