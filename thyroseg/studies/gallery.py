"""The same scans under each row's model. It shows scans, so it stays out of git."""

from matplotlib.figure import Figure

from thyroseg.data.raw import true_mask
from thyroseg.scans.reading import read_own_mask, read_still
from thyroseg.studies.examples import example_file, example_ids
from thyroseg.studies.results import Result


def masks_side_by_side(title: str, results: list[Result]) -> Figure | None:
    """None in a clone that has the records but did not do the runs."""
    shown = [row for row in results if row.scores and row.runs[0].examples_folder.exists()]
    if not shown:
        return None
    first, names = shown[0].runs[0].examples_folder, example_ids(shown[0].records[0])
    at_peak = shown[0].runs[0].settings.fetch.peak_masks
    figure = Figure(figsize=(1.9 * (2 + len(shown)), 0.6 + 1.7 * len(names)), layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(len(names), 2 + len(shown), squeeze=False)
    for panels, name in zip(grid, names, strict=True):
        pictures = [
            ("scan", read_still(example_file(first, name, "image")) / 255),
            ("true mask", true_mask(example_file(first, name, "truth"), at_peak)),
        ]
        for row in shown:
            file = example_file(row.runs[0].examples_folder, name, "predicted", row.epoch)
            pictures.append((row.label, read_own_mask(file)))
        for axes, (label, pixels) in zip(panels, pictures, strict=True):
            axes.imshow(pixels, cmap="gray", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
            if name == names[0]:
                axes.set_title(label, fontsize=10, parse_math=False)
        panels[0].set_ylabel(name, fontsize=8)
    return figure
