"""Plans the generated loop of a graph, and writes its C++."""
