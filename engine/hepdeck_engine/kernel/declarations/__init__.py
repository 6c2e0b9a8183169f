"""The C++ that a kernel has been given, as single declarations that can be replaced, ordered and selected.

This works on tokens, since it runs inside every Declare and must cope with code that libclang cannot compile. What a
declaration means is left to the C++ reader.
"""
