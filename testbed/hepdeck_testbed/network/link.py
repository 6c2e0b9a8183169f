"""When bytes arrive over one direction of a slow, distant link."""

from dataclasses import dataclass

_SLICE_SECONDS = 0.01
_LARGEST_PIECE = 256 * 1024


@dataclass
class Link:
    """All connections share one link, so `rate`, in bytes per second, caps their sum."""

    delay: float
    rate: float | None
    busy_until: float = 0.0

    @property
    def piece_size(self) -> int:
        """The most that a connection sends in one turn, so that it does not hold up the others for long."""
        if self.rate is None:
            return _LARGEST_PIECE
        return max(1, min(_LARGEST_PIECE, int(self.rate * _SLICE_SECONDS)))

    def send(self, size: int, now: float) -> float:
        """Queue `size` bytes, and return the time at which the last of them arrives."""
        self.busy_until = max(self.busy_until, now) + (size / self.rate if self.rate else 0.0)
        return self.busy_until + self.delay

    def next_turn(self) -> float:
        """Return when the latest sender may send again: a little early, so that a late timer leaves no gap."""
        return self.busy_until - _SLICE_SECONDS
