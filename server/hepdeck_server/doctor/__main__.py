"""Prints the doctor's report as JSON, for the Jupyter server."""

from hepdeck_server.doctor.checks import run_checks

if __name__ == "__main__":
    # A page that asks for the report has both extensions already, wherever they were enabled.
    print(run_checks(with_extensions=False).model_dump_json())
