"""Starts the C++ reader. The one argument is the descriptor of its connection to the kernel."""

from hepdeck_engine.cpp.reader.server import main

if __name__ == "__main__":
    main()
