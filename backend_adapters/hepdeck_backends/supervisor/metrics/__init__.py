"""The supervisor's one store of telemetry: recent samples, tasks and runs, from which it answers the live panels."""
