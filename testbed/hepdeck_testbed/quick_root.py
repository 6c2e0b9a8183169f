"""Most of a test's time goes on compiling, so clusters that run little do without what pays only in long loops."""

QUICK_ROOT = {"EXTRA_CLING_ARGS": "-O0", "HEPDECK_WARM_UP": "off"}
