"""The generated loop in a runner: compiling it, reading its columns, and deciding what it can do of a chunk."""
