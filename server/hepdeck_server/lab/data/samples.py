"""The dataset view's samples, from their form to their dataframes."""

from pathlib import Path
from typing import Any

from hepdeck_engine.plots.sample import Sample
from hepdeck_model.errors import InputError
from hepdeck_model.text.barns import luminosity_in_inverse_fb
from hepdeck_server.lab.data import pasted_list
from hepdeck_server.lab.data.messages import ListedFiles, ListedSamples, SampleForm, SamplesForm

SKIPPING = {"on_bad_file": "skip", "on_unavailable_file": "skip"}
_FORM_WORDS = {
    'sum the weights of their events (sum_of_weights="events")': "choose Events as the sample's sum of weights",
    'give generator_weight="1"': "give 1 as the generator weight",
    ' To go on without such files, pass on_unavailable_file="skip".': "",
}


def read(form: SamplesForm, root: Path) -> tuple[ListedSamples, list[str]]:
    """Check the form and expand its lists, and return any remarks on them. This lists directories, so it blocks."""
    luminosity_in_inverse_fb(form.luminosity)
    if all(sample.is_data for sample in form.samples):
        raise InputError("A stack needs simulation. Add a simulated sample, or plot the open files.")
    files, remarks = [], []
    for number, sample in enumerate(form.samples, start=1):
        if not sample.is_data:
            if sample.name.lower() in ("", "data", "total"):
                raise InputError(f"Sample {number} is simulation, and needs a name other than Data or Total.")
            _described(sample, form, None)
        try:
            listed = pasted_list.read(sample.text, root)
        except InputError as error:
            raise InputError(f"{_name(sample)}: {error}") from None
        files.append(ListedFiles(patterns=listed.patterns, datasets=listed.datasets, replicas=listed.replicas))
        remarks += listed.remarks
        if listed.repeats:
            remarks.append(f"{_name(sample)} lists some files more than once, and each counts once.")
    return ListedSamples(form=form, files=files), remarks


def dataframes(listed: ListedSamples, tree: str, frames: Any) -> tuple[list[Sample], list[Any]]:
    """Return the simulated samples, and the dataframes of data."""
    form, simulation, data = listed.form, [], []
    for sample, files in zip(form.samples, listed.files, strict=True):
        try:
            options = SKIPPING if form.skip_bad_files and not sample.is_data else {}
            events = frames.make(tree, files.for_dataframe, **options)
        except InputError as error:
            raise InputError(f"{_name(sample)}: {error}") from None
        if sample.is_data:
            data.append(events)
        else:
            simulation.append(_described(sample, form, events))
    return simulation, data


def in_the_forms_words(error: str, form: SamplesForm) -> str:
    """Name the form's fields in place of Python's arguments."""
    for argument, field in _FORM_WORDS.items():
        error = error.replace(argument, field)
    if "Cannot read " in error and "tree Runs" not in error:
        advice = "No file of data is skipped, since the luminosity would then be wrong."
        return (
            f"{error}\n{advice if form.skip_bad_files else 'To go without a file of simulation, tick Skip bad files.'}"
        )
    return error


def _name(sample: SampleForm) -> str:
    return "Data" if sample.is_data else sample.name


def _described(sample: SampleForm, form: SamplesForm, events: Any) -> Sample:
    return Sample(
        sample.name,
        events,
        sample.cross_section,
        generator_weight=form.generator_weight,
        sum_of_weights=sample.sum_of_weights,
    )
