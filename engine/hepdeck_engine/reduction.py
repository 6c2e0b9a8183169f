"""The order in which partial results merge.

It depends on their positions alone, never on which task ends first, so rows keep their order and sums of floats
come out the same in every run.
"""

FAN_IN = 8


class Reduction:
    """A merge tree over `size` results. A node is (level, index); the results to be merged are level 0."""

    def __init__(self, size: int, fan_in: int) -> None:
        self._size = size
        self._fan_in = fan_in
        self._filled: dict[tuple[int, int], str] = {}
        self.result: str | None = None

    def fill(self, node: tuple[int, int], task_id: str) -> tuple[tuple[int, int], tuple[str, ...]] | None:
        """Note a finished task. If it completes a group, return the node of the group's merge, and its inputs."""
        (level, index), fan_in = node, self._fan_in
        width = -(-self._size // fan_in**level)
        if width == 1:
            self.result = task_id
            return None
        self._filled[node] = task_id
        first = index - index % fan_in
        group = [(level, sibling) for sibling in range(first, min(first + fan_in, width))]
        if not all(sibling in self._filled for sibling in group):
            return None
        above = (level + 1, index // fan_in)
        inputs = tuple(self._filled.pop(sibling) for sibling in group)
        return (above, inputs) if len(inputs) > 1 else self.fill(above, inputs[0])
