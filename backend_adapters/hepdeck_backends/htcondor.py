from hepdeck_backends.local import LocalBackend


class HTCondorBackend(LocalBackend):
    title = "HTCondor"

    @classmethod
    def unavailable(cls) -> str | None:
        return "Not built."
