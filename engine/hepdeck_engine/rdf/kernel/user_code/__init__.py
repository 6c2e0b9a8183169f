"""The user's C++ in the kernel: the distributed code, the values of globals, and Cling's flags."""
