"""A real HTCondor pool: one node of eight cores on loopback, or two of four on the testbed's hosts.

On the hosts there is also a schedd named `strict@login`, which refuses jobs that stream their output.
"""

import os
import pwd
import shlex
from pathlib import Path

from hepdeck_testbed.network.hosts import LOGIN, NODES
from hepdeck_testbed.processes import debian
from hepdeck_testbed.processes.confine import find_program
from hepdeck_testbed.services.pool import Pool, free_ports

_PROGRAMS = ("usr/sbin/condor_*", "usr/bin/condor_*", "usr/libexec/condor/condor_*")
_CLIENTS = (
    "history",
    "hold",
    "q",
    "qedit",
    "release",
    "rm",
    "status",
    "submit",
    "transfer_data",
    "vacate_job",
    "version",
)

_CONFIGURATION = """\
RELEASE_DIR = {tree}/usr
LIBEXEC = $(RELEASE_DIR)/libexec/condor
LOCAL_DIR = {scratch}
LOG = $(LOCAL_DIR)/log
SPOOL = $(LOCAL_DIR)/spool
EXECUTE = $(LOCAL_DIR)/execute
LOCK = $(LOCAL_DIR)/lock
RUN = $(LOCAL_DIR)/run
LOCAL_DISK_LOCK_DIR = $(LOCK)
LOCAL_CONFIG_FILE =
LOCAL_CONFIG_DIR =
USER_CONFIG_FILE =
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD

CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:{port}
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
USE_SHARED_PORT = false
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
MAIL = /bin/true

UID_DOMAIN = localhost
FILESYSTEM_DOMAIN = localhost
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
SEC_TOKEN_DIRECTORY = $(LOCAL_DIR)/tokens
SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/passwords
TRUST_DOMAIN_CAFILE = $(LOCAL_DIR)/ca.pem
TRUST_DOMAIN_CAKEY = $(LOCAL_DIR)/ca.key
ALLOW_READ = {user}@*/*, condor@*/*
ALLOW_WRITE = $(ALLOW_READ)
ALLOW_DAEMON = $(ALLOW_READ)
ALLOW_NEGOTIATOR = $(ALLOW_READ)
ALLOW_ADMINISTRATOR = $(ALLOW_READ)

ENABLE_KERNEL_TUNING = false
BASE_CGROUP =
DOCKER =
SINGULARITY =
JAVA =
ENABLE_URL_TRANSFERS = false
STARTD_DETECT_GPUS =
RUNBENCHMARKS = false
NUM_CPUS = 8
MEMORY = 32768
use FEATURE : PartitionableSlot
JOB_RENICE_INCREMENT = 0
UPDATE_INTERVAL = 2
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
SCHEDD_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 5
PERIODIC_EXPR_INTERVAL = 2
STARTER_UPDATE_INTERVAL = 3
PID_SNAPSHOT_INTERVAL = 3
"""
# No stranger can reach the hosts' network, so a daemon may take a peer at its word.
_ON_HOSTS = """
CONDOR_HOST = {login}
COLLECTOR_HOST = {login}:{port}
NETWORK_INTERFACE = {address}
SEC_DEFAULT_AUTHENTICATION_METHODS = CLAIMTOBE
SEC_CLAIMTOBE_INCLUDE_DOMAIN = true
NUM_CPUS = 4
MEMORY = 16384
"""
_ON_LOGIN = """
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STRICT
DC_DAEMON_LIST = +STRICT
STRICT = $(SCHEDD)
STRICT_ARGS = -local-name STRICT
STRICT.SCHEDD_NAME = strict@login
STRICT.SPOOL = $(LOCAL_DIR)/strict
STRICT.SCHEDD_LOG = $(LOG)/StrictLog
STRICT.SCHEDD_ADDRESS_FILE = $(LOCAL_DIR)/strict/address
STRICT.SCHEDD_DAEMON_AD_FILE = $(LOCAL_DIR)/strict/ad
STRICT.HISTORY = $(LOCAL_DIR)/strict/history
STRICT.SUBMIT_REQUIREMENT_NAMES = NoStreaming
SUBMIT_REQUIREMENT_NoStreaming = StreamOut =!= true
SUBMIT_REQUIREMENT_NoStreaming_REASON = "stream_output is not supported here"
"""
# Through CCB, the schedd reaches a node that accepts no connections.
_ON_NODE = """
DAEMON_LIST = MASTER STARTD
CCB_ADDRESS = $(COLLECTOR_HOST)
"""


class HTCondor(Pool):
    def _unpack(self) -> Path:
        return debian.unpacked(("condor",), _PROGRAMS)

    def _start(self, scratch: Path) -> None:
        tree = self._tree
        user, disguise = account()
        self.commands = scratch / "bin"
        self.settings = {"CONDOR_CONFIG": str(scratch / "condor_config")}
        self.commands.mkdir()
        for client in _CLIENTS:
            entry = self.commands / f"condor_{client}"
            entry.write_text(f'#!/bin/sh\nexec {shlex.join([*disguise, f"{tree}/usr/bin/{entry.name}"])} "$@"\n')
            entry.chmod(0o755)
        (port,) = free_ports(1)
        masters = []
        for host, address in {"login": LOGIN, **(NODES if self.hosts else {})}.items():
            local = scratch if host == "login" else scratch / host
            for name in ("log", "spool", "strict", "execute", "lock", "run"):
                (local / name).mkdir(mode=0o755, parents=True)
            text = _CONFIGURATION + (_ON_HOSTS + (_ON_NODE if host in NODES else _ON_LOGIN) if self.hosts else "")
            fields = {"tree": tree, "scratch": local, "port": port, "user": user, "login": LOGIN, "address": address}
            (local / "condor_config").write_text(text.format(**fields))
            master = ["env", f"CONDOR_CONFIG={local}/condor_config", f"{tree}/usr/sbin/condor_master", "-f"]
            masters.append([*(self.hosts.on(host) if self.hosts else ()), *disguise, *master])
        self._start_daemons(masters, self._takes_jobs)

    def _takes_jobs(self) -> bool:
        nodes, schedds = (
            len(self.run("condor_status", kind, "-af", "Name").split()) for kind in ("-startd", "-schedd")
        )
        return min(nodes, schedds) >= (2 if self.hosts else 1) and bool(self.run("condor_q", "-totals"))


def account() -> tuple[str, list[str]]:
    """Return the account that owns the pool, and the prefix that runs a command as that account.

    HTCondor neither takes nor runs jobs as root. In a user namespace root goes by another name, and has no
    capabilities, but still owns its files: the checkout and the tests' directories can stay closed to everyone else.
    """
    if os.geteuid() != 0:
        return pwd.getpwuid(os.geteuid()).pw_name, []
    # Not nobody, which is the name that every other user has in the namespace.
    return "daemon", [find_program("unshare"), "--user", "--map-user=daemon", "--map-group=daemon"]
