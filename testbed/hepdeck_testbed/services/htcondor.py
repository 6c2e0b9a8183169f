"""A real HTCondor pool: one node of eight cores."""

import os
import pwd
import shlex
from pathlib import Path

from hepdeck_testbed.processes import debian
from hepdeck_testbed.processes.confine import find_program
from hepdeck_testbed.services.pool import Pool, free_ports

_PROGRAMS = ("usr/sbin/condor_*", "usr/bin/condor_*", "usr/libexec/condor/condor_*")
_CLIENTS = ("history", "hold", "q", "qedit", "release", "rm", "status", "submit", "vacate_job", "version")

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
"""


class HTCondor(Pool):
    def _start(self, scratch: Path) -> None:
        tree = debian.unpacked(("condor",), _PROGRAMS)
        user, disguise = _account()
        self.commands = scratch / "bin"
        self.settings = {"CONDOR_CONFIG": str(scratch / "condor_config")}
        for name in ("bin", "log", "spool", "execute", "lock", "run"):
            (scratch / name).mkdir(mode=0o755)
        for client in _CLIENTS:
            entry = self.commands / f"condor_{client}"
            entry.write_text(f'#!/bin/sh\nexec {shlex.join([*disguise, f"{tree}/usr/bin/{entry.name}"])} "$@"\n')
            entry.chmod(0o755)
        (port,) = free_ports(1)
        (scratch / "condor_config").write_text(_CONFIGURATION.format(tree=tree, scratch=scratch, port=port, user=user))
        self._start_daemons([[*disguise, f"{tree}/usr/sbin/condor_master", "-f"]], self._takes_jobs)

    def _takes_jobs(self) -> bool:
        return bool(self.run("condor_status", "-af", "Name") and self.run("condor_q", "-totals"))


def _account() -> tuple[str, list[str]]:
    """Return the account that owns the pool, and the prefix that runs a command as that account.

    HTCondor neither takes nor runs jobs as root. In a user namespace root goes by another name, and has no
    capabilities, but still owns its files: the checkout and the tests' directories can stay closed to everyone else.
    """
    if os.geteuid() != 0:
        return pwd.getpwuid(os.geteuid()).pw_name, []
    # Not nobody, which is the name that every other user has in the namespace.
    return "daemon", [find_program("unshare"), "--user", "--map-user=daemon", "--map-group=daemon"]
