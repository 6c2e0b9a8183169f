"""Reads the user's C++ with libclang: what each expression reaches, reads and changes.

Only `server` and what it imports load libclang. The analysis errs on one side only:
what it does not understand counts as impure.
"""
