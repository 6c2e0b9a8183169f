"""The kernel's part in analysing the user's C++: asks the C++ reader for summaries, and joins them for expressions."""
