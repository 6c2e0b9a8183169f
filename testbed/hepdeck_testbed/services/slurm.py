"""A real Slurm, with nodes n1 and n2 of four cores each.

Its partitions are `main` (the default, up to two hours), `closed`, and `urgent`, whose jobs pre-empt the others.
"""

import os
import pwd
import secrets
from pathlib import Path

from hepdeck_testbed.network.hosts import LOGIN, NODES, SLURMD_PORT
from hepdeck_testbed.processes import debian
from hepdeck_testbed.services.pool import Pool, free_ports

_PACKAGES = ("slurmctld", "slurmd", "slurm-client", "slurm-wlm-jwt-plugin", "munge")
_CLIENTS = ("sacct", "sbatch", "scancel", "scontrol", "sinfo", "squeue")
_PROGRAMS = ("usr/sbin/slurm*", "usr/sbin/munged", *(f"usr/bin/{client}" for client in _CLIENTS))

_CONFIGURATION = """\
ClusterName=testbed
SlurmUser={user}
SlurmdUser={user}
PluginDir={plugins}
PlugStackConfig=/dev/null
AuthType=auth/munge
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key={scratch}/jwt.key
CredType=cred/munge
AuthInfo=socket={scratch}/munge.socket
StateSaveLocation={scratch}/controller
SlurmdSpoolDir={scratch}/%n
SlurmctldPidFile={scratch}/controller.pid
SlurmdPidFile={scratch}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
ReturnToService=2
KillWait=5
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=DEFAULT CPUs=4 RealMemory=16384
{network}
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=02:00:00 State=UP
PartitionName=closed Nodes=n1,n2 State=DOWN
PartitionName=urgent Nodes=n1,n2 PriorityTier=2
"""
_ON_LOOPBACK = """\
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={}
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={}
"""
_ON_HOSTS = f"SlurmctldHost=login({LOGIN})\nMessageTimeout=5\nNodeName=n1,n2 Port={SLURMD_PORT}"


class Slurm(Pool):
    """This Slurm has no accounting database, so `sacct` lists nothing."""

    def _unpack(self) -> Path:
        return debian.unpacked(_PACKAGES, _PROGRAMS)

    def _start(self, scratch: Path) -> None:
        tree = self._tree
        self.commands = scratch / "bin"
        self.settings = {"SLURM_CONF": str(scratch / "slurm.conf")}
        for name in ("bin", "controller", "n1", "n2"):
            (scratch / name).mkdir()
        for client in _CLIENTS:
            (self.commands / client).symlink_to(tree / "usr/bin" / client)
        (scratch / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        for key in ("munge.key", "jwt.key"):
            (scratch / key).touch(mode=0o600)
            (scratch / key).write_bytes(secrets.token_bytes(128))
        (scratch / "slurm.conf").write_text(
            _CONFIGURATION.format(
                network=_ON_HOSTS if self.hosts else _ON_LOOPBACK.format(*free_ports(3)),
                user=pwd.getpwuid(os.getuid()).pw_name,
                plugins=next(tree.glob("usr/lib/*/slurm-wlm")),
                scratch=scratch,
            )
        )
        # A daemon knows what it is by its name, which in Debian's package has a suffix.
        for daemon in ("slurmctld", "slurmd", "slurmstepd"):
            (scratch / daemon).symlink_to(tree / f"usr/sbin/{daemon}-wlm")
        files = [f"--{kind}-file={scratch}/munge.{kind}" for kind in ("key", "pid", "seed")]
        # Without --force, munged wants a socket that every user can reach. This pool has only one user.
        munge = [f"{tree}/usr/sbin/munged", "--foreground", "--force", f"--socket={scratch}/munge.socket", *files]
        self._start_daemons([munge], (scratch / "munge.pid").exists)
        slurmd = [f"{scratch}/slurmd", "-D", "-d", f"{scratch}/slurmstepd", "-N"]
        nodes = [[*(self.hosts.on(node) if self.hosts else ()), *slurmd, node] for node in NODES]
        self._start_daemons([[f"{scratch}/slurmctld", "-D"], *nodes], self._has_two_idle_nodes)

    def stored_environment(self, job_id: str) -> bytes:
        """Return the environment that the controller keeps for a job."""
        return next(self._scratch.glob(f"controller/hash.*/job.{job_id}/environment")).read_bytes()

    def _has_two_idle_nodes(self) -> bool:
        return self.run("sinfo", "--noheader", "--partition=main", "--format=%D %t").split() == ["2", "idle"]
