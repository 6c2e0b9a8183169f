from hepdeck_backends.local import LocalBackend


class SlurmBackend(LocalBackend):
    title = "Slurm"

    @classmethod
    def unavailable(cls) -> str | None:
        return "Not built."
