from hepdeck_backends.local import LocalBackend


class SshBackend(LocalBackend):
    title = "SSH"

    @classmethod
    def unavailable(cls) -> str | None:
        return "Not built."
