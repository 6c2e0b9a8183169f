"""Reads the expiry from a Kerberos FILE cache. klist prints it only in the locale's format and time zone."""

from io import BytesIO

from hepdeck_backends.credentials.credential import UnusableError

_SETTINGS_REALM = b"X-CACHECONF:"


class _Fields(BytesIO):
    def take(self, size: int) -> bytes:
        if len(taken := self.read(size)) < size:
            raise UnusableError("is cut short")
        return taken

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size))

    def counted(self) -> bytes:
        return self.take(self.number())

    def principal(self) -> list[bytes]:
        """Read a principal: its realm, followed by its components."""
        self.take(4)  # the type of name
        return [self.counted() for _ in range(1 + self.number())]


def expiry(content: bytes) -> float:
    """Return the expiry of the ticket-granting ticket or, without one, of the ticket that lasts longest."""
    fields = _Fields(content)
    version = fields.take(2)
    if version not in (b"\5\3", b"\5\4"):
        raise UnusableError("is not a Kerberos ticket cache")
    if version == b"\5\4":
        fields.take(fields.number(2))
    realm = fields.principal()[0]
    tickets = []
    while fields.tell() < len(content):
        fields.principal()  # the client
        server = fields.principal()
        fields.take(4 if version == b"\5\3" else 2)  # the type of key, which version 3 has twice
        fields.counted()  # the key
        _authenticated, _start, end, _renewable_until = (fields.number() for _ in range(4))
        fields.take(5)  # flags
        for _addresses_then_authorisation in range(2):
            for _ in range(fields.number()):
                fields.take(2)
                fields.counted()
        _ticket, _second_ticket = fields.counted(), fields.counted()
        if server[0] != _SETTINGS_REALM:
            tickets.append((server[1:] == [b"krbtgt", realm], end))
    if not tickets:
        raise UnusableError("holds no ticket")
    return max(tickets)[1]
