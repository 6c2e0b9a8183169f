"""Runs all checks. They load native libraries and may meet a hung mount, so a server runs them in a subprocess."""

from hepdeck_model import configuration
from hepdeck_server.doctor import credentials, extensions, site, software
from hepdeck_server.doctor.findings import DoctorReport, Section, has_fault


def run_checks(*, with_extensions: bool) -> DoctorReport:
    sections = {"Software": list(software.findings())}
    if with_extensions:
        sections["JupyterLab"] = list(extensions.findings())
    sections["Configuration files (later ones win)"] = files = list(site.files())
    if not has_fault(files):
        config = configuration.load()
        sections |= {"Profiles and backends": list(site.backends(config)), "Caches": list(site.caches(config))}
    sections["Credentials"] = list(credentials.findings())
    return DoctorReport(sections=[Section(title=title, findings=findings) for title, findings in sections.items()])
