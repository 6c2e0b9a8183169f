"""A stand-in for the CERN Open Data portal's /api/records/RECORD, which gives a whole record without paging."""

from collections.abc import Collection, Sequence

from hepdeck_testbed.services.stand_in import StandIn


class OpenDataPortal(StandIn):
    def __init__(self) -> None:
        super().__init__({}, (404, {"status": 404, "message": "PID does not exist."}))

    def publish(
        self,
        record: int,
        files: Sequence[str] = (),
        indices: Sequence[Sequence[str]] = (),
        on_tape: Collection[str] = (),
    ) -> None:
        """Publish a record with the URLs in `files`, and with one index file for each list in `indices`."""

        def described(uris: Sequence[str]) -> list[dict[str, object]]:
            common = {"size": 1, "checksum": "adler32:00000001"}
            return [{"uri": uri, "availability": "on demand" if uri in on_tape else "online", **common} for uri in uris]

        unwound = [
            {"key": f"{number}_file_index.json", "number_files": len(uris), "files": described(uris)}
            for number, uris in enumerate(indices)
        ]
        metadata = {"recid": str(record), "files": described(files), "_file_indices": unwound}
        self.answers[f"/api/records/{record}"] = (200, {"id": record, "metadata": metadata})
