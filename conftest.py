pytest_plugins = ["hepdeck_testbed.fixtures"]
