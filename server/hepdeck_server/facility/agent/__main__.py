"""Runs the app's own agent. The only argument is the app's URL."""

import sys

from hepdeck_server.facility.agent.service import serve_as_own_agent

if __name__ == "__main__":
    serve_as_own_agent(sys.argv[1])
