"""A real Grid Engine on the testbed's hosts, with one queue, `main`, of four slots on each node."""

import re
from pathlib import Path

from hepdeck_testbed.network.hosts import NODES
from hepdeck_testbed.processes import debian
from hepdeck_testbed.services.pool import Pool

_PACKAGES = ("gridengine-master", "gridengine-exec", "gridengine-client")
_PROGRAMS = ("usr/lib/gridengine/q*", "usr/lib/gridengine/sge_*", "usr/lib/gridengine/spool[di]*")


class GridEngine(Pool):
    def _unpack(self) -> Path:
        return debian.unpacked(_PACKAGES, _PROGRAMS)

    def _start(self, scratch: Path) -> None:
        assert self.hosts
        shared, common = self._tree / "usr/share/gridengine", scratch / "default/common"
        self.commands = self._tree / "usr/lib/gridengine"
        self.settings = {"SGE_ROOT": str(scratch), "SGE_QMASTER_PORT": "6444", "SGE_EXECD_PORT": "6445"}
        for folder in (common, *(scratch / name for name in ("database", "qmaster", "execd", "lib"))):
            folder.mkdir(parents=True)
        # Debian's build looks for its parts in /usr/lib/gridengine, which an overlay adds on the testbed's hosts.
        (scratch / "lib/gridengine").symlink_to(self.commands)
        for host in ("login", *NODES):
            self.hosts.run(host, f"mount -t overlay -o lowerdir={scratch}/lib:/usr/lib overlay /usr/lib")
            self._stack.callback(self.hosts.run, host, "umount --lazy /usr/lib")
        (common / "act_qmaster").write_text("login\n")
        (common / "host_aliases").write_text("login localhost\n")  # whose own name leads to loopback
        places = {"spooling_params": scratch / "database", "qmaster_spool_dir": scratch / "qmaster"}
        bootstrap = _with(
            (shared / "default-bootstrap").read_text(), admin_user="none", binary_path=self.commands, **places
        )
        (common / "bootstrap").write_text(bootstrap)
        changes = {"execd_spool_dir": scratch / "execd", "min_uid": 0, "min_gid": 0, "load_report_time": "00:00:02"}
        (scratch / "global").write_text(
            _with((shared / "default-configuration").read_text(), mailer="/bin/true", **changes)
        )

        self.run("spoolinit", "berkeleydb", "libspoolb", str(scratch / "database"), "init")
        self.run("spooldefaults.bin", "configuration", str(scratch / "global"))
        self.run("spooldefaults.bin", "complexes", str(shared / "util/resources/centry"))
        self.run("spooldefaults.bin", "usersets", str(shared / "util/resources/usersets"))
        self.run("spooldefaults.bin", "managers", "root")
        in_foreground = ["env", "SGE_ND=1"]
        self._start_daemons([[*in_foreground, f"{self.commands}/sge_qmaster"]], lambda: bool(self.run("qconf", "-sm")))

        self.run("qconf", "-as", "login")
        self.run("qconf", "-ah", ",".join(NODES))
        queue = {"qname": "main", "hostlist": " ".join(NODES), "slots": 4, "load_thresholds": "NONE", "pe_list": "NONE"}
        (scratch / "queue").write_text(_with(self.run("qconf", "-sq"), shell_start_mode="unix_behavior", **queue))
        (scratch / "scheduler").write_text(_with(self.run("qconf", "-ssconf"), schedule_interval="0:0:1"))
        self.run("qconf", "-Aq", str(scratch / "queue"))
        self.run("qconf", "-Msconf", str(scratch / "scheduler"))
        nodes = [[*self.hosts.on(node), *in_foreground, f"{self.commands}/sge_execd"] for node in NODES]
        self._start_daemons(nodes, lambda: self.run("qhost").count(" lx-") == len(NODES))


def _with(text: str, **values: object) -> str:
    """Return a file of Grid Engine's, which has a name and a value on each line, with some values replaced."""
    return re.sub(
        r"(?m)^(\w+)\s.*$", lambda line: f"{line[1]} {values[line[1]]}" if line[1] in values else line[0], text
    )
