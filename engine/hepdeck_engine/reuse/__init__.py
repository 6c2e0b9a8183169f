"""What a run may take from earlier ones: partial results, and skims of the entries that pass its leading filters.

The kernel judges a graph and gives keys to what provably depends on nothing but the input. A runner adds the state of
the file to them, and looks them up in the user's store.
"""
