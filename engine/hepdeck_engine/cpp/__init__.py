"""Parses the user's C++ with libclang, and summarizes what each declaration uses, reads and changes.

Only `reader` loads libclang. The modules here pass between it and the kernel, where `hepdeck_engine.kernel.cpp` joins
the summaries. The analysis errs on one side only: what it does not understand counts as impure.
"""
