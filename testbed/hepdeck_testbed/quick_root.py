"""Settings that turn optimization and the warm-up off, since most of a short test's time goes on compiling."""

QUICK_ROOT = {"EXTRA_CLING_ARGS": "-O0", "HEPDECK_WARM_UP": "off"}
