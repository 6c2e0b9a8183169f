"""hepdeck beside stock distributed RDataFrame, on one workload, link and machine. Run it with `./run bench`."""
