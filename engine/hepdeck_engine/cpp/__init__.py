"""Reads the user's C++ with libclang, in the kernel: what each expression reaches, reads and changes.

It errs on one side only: what it does not understand counts as impure.
"""
