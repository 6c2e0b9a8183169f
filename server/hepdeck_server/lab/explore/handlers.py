"""The routes for live cuts in the dataset view."""

import asyncio
from pathlib import Path

from hepdeck_backends.client import clusters
from hepdeck_model.errors import InputError
from hepdeck_model.explore.messages import CutAnswer, CutQuestion, CutView
from hepdeck_model.histograms import MAX_BINS
from hepdeck_server.lab.base_handler import Handler, operation
from hepdeck_server.lab.data import pasted_list, samples
from hepdeck_server.lab.data.messages import ListedFiles, ListedSamples
from hepdeck_server.lab.explore.messages import ExplorationProgress, ExplorationRequest, Opening
from hepdeck_server.lab.explore.process_handle import ExplorationProcess


class _ExplorationHandler(Handler):
    def initialize(self) -> None:
        self.process: ExplorationProcess = self.settings.setdefault("hepdeck_explorations", ExplorationProcess())
        self.root = Path(self.settings["server_root_dir"]).expanduser()


class ExplorationHandler(_ExplorationHandler):
    @operation()
    async def put(self, exploration: str, body: ExplorationRequest) -> CutView:
        """Book a plot for live cuts under an ID of your choice, and fill it. Its expressions run as the user."""
        plot, bins = body.plot, body.bins
        if plot.quantity.y or not (0 < bins.bins <= MAX_BINS and -1e300 <= bins.low < bins.high <= 1e300):
            raise InputError(f"Live cuts take a plot of one dimension, with a range and 1 to {MAX_BINS:,} bins.")
        await clusters.status(plot.cluster)
        files = await asyncio.to_thread(_listed, body, self.root)
        opening = Opening(
            exploration=exploration,
            cluster=plot.cluster,
            tree=plot.tree,
            quantity=plot.quantity,
            bins=bins,
            files=files,
            factors=body.factors,
        )
        view = (await self.process.ask(opening)).view
        assert view
        return view

    @operation()
    async def get(self, exploration: str) -> ExplorationProgress:
        """Tell how far the request for these live cuts is."""
        return self.process.progress(exploration)


class QuestionsHandler(_ExplorationHandler):
    @operation()
    async def post(self, body: CutQuestion) -> CutAnswer:
        """Give the plots, an N-1 plot or a bin's events under the cuts as they are set."""
        answer = (await self.process.ask(body)).answer
        assert answer
        return answer


def _listed(request: ExplorationRequest, root: Path) -> ListedFiles | ListedSamples:
    if not (form := request.plot.stack):
        listed = pasted_list.read(request.plot.text, root)
        return ListedFiles(patterns=listed.patterns, datasets=listed.datasets, replicas=listed.replicas)
    if len(request.factors) != sum(not sample.is_data for sample in form.samples):
        raise InputError("Give one factor for each simulated sample.")
    # The factors are those of all files, so a run that skipped one would be biased.
    return samples.read(form.model_copy(update={"skip_bad_files": False}), root)[0]


ROUTES = {"/explorations/{exploration}": ExplorationHandler, "/exploration-questions": QuestionsHandler}
