"""Gives reuse keys to the results and filters that provably depend on nothing but the input.

A runner adds the state of the file to a key, and looks it up in the user's store.
"""
