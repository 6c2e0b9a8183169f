"""Everything that touches ROOT, and so every use of its private `_distrdf` package.

In the kernel: `frames`, `datasets`, `_distrdf_proxies`. In a runner: `session`, `loop`, `warmup`. In both: the rest.
"""
