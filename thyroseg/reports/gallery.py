"""The best, median and worst scans with both contours. It shows scans, so it stays out of git."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thyroseg.data.raw import read_raw_index
from thyroseg.evaluation.record import RunRecord
from thyroseg.reports.charts import NAMES, save_png, title
from thyroseg.scan_area.cropping import fill_boxes
from thyroseg.scans.reading import read_own_mask

COLUMNS = 4
CONTOURS = {"truth": "#00e5ff", "predicted": "#ffb000"}


def draw_galleries(record: RunRecord, raw: Path, masks_folder: Path, folder: Path) -> None:
    samples = {sample.id: sample for sample in read_raw_index(raw).samples}
    for split, scores in record.scores.items():
        ranked = sorted(scores.images, key=lambda image: -image.headline)
        count = min(COLUMNS, len(ranked))
        starts = {"best": 0, "median": (len(ranked) - count) // 2, "worst": len(ranked) - count}
        figure = Figure(figsize=(3.1 * count, 8.6), layout="constrained")
        figure.suptitle(f"{title(record)}: {NAMES[split]} scans")
        rows = figure.subplots(len(starts), count, squeeze=False)
        for row, (rank, start) in zip(rows, starts.items(), strict=True):
            for axes, image in zip(row, ranked[start : start + count], strict=True):
                grey, truth = samples[image.id].image_and_mask(raw)
                metric = "box IoU" if image.by_boxes else "Dice"
                if image.by_boxes:
                    truth = fill_boxes(samples[image.id].boxes, truth.shape)
                predicted = read_own_mask(masks_folder / f"{image.id}.png")
                axes.imshow(grey, cmap="gray", vmin=0, vmax=255)
                for mask, colour in zip((truth, predicted), CONTOURS.values(), strict=True):
                    if mask.any():
                        axes.contour(mask, [0.5], colors=colour, linewidths=1.2)
                axes.set_title(f"{rank}: {image.id}, {metric} {image.headline:.3f}", fontsize=9)
                axes.set_axis_off()
        handles = [Line2D([], [], color=colour, label=name) for name, colour in CONTOURS.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=2)
        save_png(figure, folder / f"{split}.png")
