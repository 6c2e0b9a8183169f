"""All the checks. They load native libraries and may meet a hung mount, so a server runs them in a child."""

from hepdeck_model import configuration
from hepdeck_server.doctor import credentials, extensions, site, software
from hepdeck_server.doctor.findings import DoctorReport, Section, has_fault


def examine(*, with_extensions: bool) -> DoctorReport:
    sections = {"Software": list(software.findings())}
    if with_extensions:
        sections["JupyterLab"] = list(extensions.findings())
    sections["Configuration files (later ones win)"] = files = list(site.files())
    if not has_fault(files):
        known = configuration.load()
        sections |= {"Profiles and backends": list(site.backends(known)), "Caches": list(site.caches(known))}
    sections["Credentials"] = list(credentials.findings())
    return DoctorReport(sections=[Section(title=title, findings=findings) for title, findings in sections.items()])


if __name__ == "__main__":
    # A page that asks has both extensions, wherever they were switched on.
    print(examine(with_extensions=False).model_dump_json())
