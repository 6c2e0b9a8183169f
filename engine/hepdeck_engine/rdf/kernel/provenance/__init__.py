"""The part of a run's provenance that needs the kernel's ROOT. It is on the way to every plot, so it is cached."""
