from hepdeck_backends.local import LocalBackend


class ExistingBackend(LocalBackend):
    title = "Existing scheduler"

    @classmethod
    def unavailable(cls) -> str | None:
        return "Not built."
