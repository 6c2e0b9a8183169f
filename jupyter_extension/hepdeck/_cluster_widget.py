"""The view of a cluster in a notebook."""

import html
import threading
import time
from collections.abc import Callable

import ipywidgets

from hepdeck_model.clusters import MAX_WORKERS, ClusterStatus
from hepdeck_model.errors import ClusterError, Error

_POLL_SECONDS = 2


class ClusterWidget:
    """Shows a cluster's status and a control to scale it. It refreshes until the cluster is out of reach."""

    def __init__(self, name: str, status: Callable[[], ClusterStatus], scale: Callable[..., None]) -> None:
        self._name = name
        self._status = status
        self._scale = scale
        self._text, self._refusal = ipywidgets.HTML(), ipywidgets.HTML()
        self._workers = ipywidgets.BoundedIntText(
            description="Workers", max=MAX_WORKERS, layout={"width": "11em"}, style={"description_width": "initial"}
        )
        button = ipywidgets.Button(description="Scale", layout={"width": "auto"})
        button.on_click(lambda _: self._apply())
        self._controls = ipywidgets.HBox([self._workers, button, self._refusal], layout={"flex_flow": "row wrap"})
        self.view = ipywidgets.VBox([self._text, self._controls])
        self.view.add_class("hepdeck-cluster")
        self._wanted: int | None = None
        if self._refresh():
            threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        while self._refresh():
            time.sleep(_POLL_SECONDS)

    def _refresh(self) -> bool:
        name = f"<b>{html.escape(self._name)}</b>"
        try:
            status = self._status()
        except ClusterError:
            self._text.value, self._controls.layout.display = f"{name}: not connected", "none"
            return False
        queued = f", {status.queued} queued" if status.queued else ""
        state = f"{status.ready} of {status.requested} workers ready{queued} · {status.backend} · cache {status.cache}"
        self._text.value = f"{name}: {html.escape(state)}<br>{html.escape(status.message or '')}".removesuffix("<br>")
        self._controls.layout.display = None if status.scale else "none"
        # Set the field only when the cluster's size has changed, or this would undo what the user is typing.
        if status.scale and status.scale.workers != self._wanted:
            self._workers.value = self._wanted = status.scale.workers
        return True

    def _apply(self) -> None:
        try:
            present, workers = self._status().scale, self._workers.value
            floor = present.min_workers if present else None
            self._scale(workers, min_workers=None if floor is None else min(floor, workers))
            self._refusal.value = ""
        except Error as error:
            self._refusal.value = html.escape(str(error))
        self._refresh()
