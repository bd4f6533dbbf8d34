import pandas as pd

from stages.command import run
from thyroseg.common import paths
from thyroseg.common.atomic import atomic_folder
from thyroseg.evaluation.metrics_files import CURVES
from thyroseg.evaluation.record import RunRecord
from thyroseg.reports.charts import draw_charts
from thyroseg.reports.gallery import draw_galleries


def plot() -> None:
    """Draw the run's charts and its galleries of scans."""
    record = RunRecord.read(paths.RECORD)
    draw_charts(record, pd.read_csv(paths.METRICS / CURVES), paths.PLOTS)
    with atomic_folder(paths.GALLERY) as folder:
        draw_galleries(record, paths.RAW, paths.PREDICTIONS, folder)


if __name__ == "__main__":
    run(plot)
