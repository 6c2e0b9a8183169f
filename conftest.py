pytest_plugins = ["hepdeck_testbed.fixtures", "hepdeck_testbed.analysis_fixtures"]


def pytest_addoption(parser):
    parser.addoption("--notebook-minutes", type=float, default=0, help="run the stateful notebook test this long")
    parser.addoption("--notebook-seed", type=int, default=1, help="the seed of its steps")
