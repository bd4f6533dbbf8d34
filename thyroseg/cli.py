"""The `thyroseg` command. Each subcommand imports what it needs, so that it starts fast."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import thyroseg
from thyroseg.common.errors import UserError, errors_as_one_line, printable
from thyroseg.common.paths import REPORT
from thyroseg.common.single_options import SingleOptions

if TYPE_CHECKING:
    from thyroseg.settings.fetch import Choices

app = typer.Typer(
    help="Segment and measure thyroid nodules in ultrasound. For research only.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
command = app.command(cls=SingleOptions)
ModelOption = Annotated[str, typer.Option(help="accurate, fast, or the path of a model bundle.")]
FolderArgument = Annotated[Path, typer.Argument(help="A folder of scans and their masks.")]
LabelOption = Annotated[
    list[str] | None,
    typer.Option(help="The nodule's name or value, where the labels hold several. Repeatable."),
]
UnlabelledOption = Annotated[
    Literal["auto", "skip", "healthy"],
    typer.Option(
        help="What a scan is that nobody marked. auto leaves it out, but stops for one that has no "
        "mask at all. skip leaves both out, and healthy takes both as having no nodule."
    ),
]
PatientFolderOption = Annotated[
    str,
    typer.Option(metavar="N", help="The level of folders that names the patients, or none."),
]
FormatOption = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help="Also write dicom-seg, dicom-sr, nrrd or coco. Repeatable. "
        "The DICOM objects carry the patient's tags.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"thyroseg {thyroseg.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Typer takes the options that come before a subcommand from this signature."""
    # A file's name may hold letters that the terminal lacks.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


@command
def predict(
    inputs: Annotated[
        list[Path], typer.Argument(help="Scans, or folders of them.", readable=False)
    ],
    out: Annotated[Path, typer.Option(help="Where to write masks/, overlays/ and the tables.")],
    model: ModelOption = "accurate",
    spacing: Annotated[
        str | None,
        typer.Option(
            metavar="MM",
            help="Millimetres a pixel for files without a calibration: 0.08, "
            "or 0.08x0.1 for across and down.",
        ),
    ] = None,
    formats: FormatOption = None,
    areas: Annotated[
        list[str] | None,
        typer.Option(
            "--area",
            metavar="[FILE=]BOX",
            help="Where the scan lies, as left,top,right,bottom in pixels, or whole. "
            "Repeat it for each pane.",
        ),
    ] = None,
    panes: Annotated[
        list[str] | None,
        typer.Option(metavar="[FILE=]N", help="1 keeps a picture whole, and 2 parts a dual view."),
    ] = None,
) -> None:
    """Outline and measure the nodules in pictures, DICOM files and clips."""
    from thyroseg.inference.arguments import check_spacing
    from thyroseg.outputs.batch import predict_files
    from thyroseg.outputs.file_outputs import Request
    from thyroseg.outputs.formats import check_format
    from thyroseg.outputs.layout_options import LayoutOptions

    with errors_as_one_line():
        millimetres = None if spacing is None else check_spacing(spacing)
        wanted = list(map(check_format, formats or ()))
        layouts = LayoutOptions(areas or (), panes or ())
        request = Request(thyroseg.load_model(model), millimetres, wanted, layouts)
        tally = predict_files(inputs, out, request)
    print(*tally.lines(out), sep="\n")
    if tally.failed or tally.refused or tally.damaged:
        raise typer.Exit(1)


@command
def serve(
    folder: Annotated[
        Path | None, typer.Argument(help="A folder of scans to review. Without one, drop files.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The results folder, in which each change is saved.")
    ] = None,
    formats: FormatOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="There is no TLS: share it with care.")] = "127.0.0.1",
    model: ModelOption = "accurate",
    box_model: Annotated[str, typer.Option(help="The model that outlines a drawn box.")] = "boxed",
) -> None:
    """Serve a viewer in which to check and correct the outlines of scans."""
    from thyroseg.outputs.formats import check_format
    from thyroseg.web import server
    from thyroseg.web.edits import Models

    with errors_as_one_line():
        if bool(folder) != bool(out) or (formats and not folder):
            raise UserError("to review a folder, give both: thyroseg serve FOLDER --out results")
        wanted = list(map(check_format, formats or ()))
        models = Models(thyroseg.load_model(model), thyroseg.load_model(box_model))
        server.serve(models, host, port, (folder, out) if folder and out else None, wanted)


@command
def score(
    predicted: Annotated[Path, typer.Argument(help="A folder of predicted masks.")],
    truth: Annotated[Path, typer.Argument(help="A folder of true masks with the same stems.")],
    as_json: JsonOption = False,
) -> None:
    """Score one folder of masks against another, with the pipeline's scorer."""
    from thyroseg.evaluation.comparison import format_metrics

    with errors_as_one_line():
        print(format_metrics(thyroseg.score(predicted, truth), as_json))


@command
def evaluate(
    folder: FolderArgument,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            help="accurate (the default), fast, a bundle, or a folder of masks. Repeat it to "
            "compare with the first.",
        ),
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="test, val, trainval, or fold0 to fold4; else every scan.")
    ] = None,
    include_trained: Annotated[
        bool, typer.Option("--include-trained", help="Score the scans that a model trained on too.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="A new folder, for each scan's scores and the worst scans.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also score by a column of your table.")
    ] = None,
    label: LabelOption = None,
    unlabelled: UnlabelledOption = "auto",
    patient_folder: PatientFolderOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Score models, or folders of masks, on a folder's scans, and compare them."""
    from thyroseg.evaluation.comparison import format_comparison
    from thyroseg.evaluation.contenders import load_contender
    from thyroseg.evaluation.folder_scores import score_on_folder
    from thyroseg.reports.overlays import require_unused
    from thyroseg.reports.scan_scores import write_scan_scores

    with errors_as_one_line():
        if out:
            require_unused(out, folder)
        choices = _check_choices(label, unlabelled, patient_folder)
        contenders = [load_contender(name, include_trained) for name in names or ["accurate"]]
        scores = score_on_folder(contenders, folder, choices, split, by)
        values = (
            [scores.cells.get(e.pair.image, "") for e in scores.scans] if scores.cells else None
        )
        print(format_comparison(scores.by_name, [e.name for e in scores.scans], values, as_json))
        if out:
            write_scan_scores(scores, out)


@command
def ensemble(
    names: Annotated[
        list[str], typer.Argument(metavar="MODEL...", help="Bundles, accurate or fast.")
    ],
    out: Annotated[Path, typer.Option(help="The bundle to write.")],
) -> None:
    """Join models into one bundle, which takes the mean of their maps."""
    from thyroseg.bundle.ensemble import write_ensemble

    with errors_as_one_line():
        members = write_ensemble(names, out).members
    print(f"{out}: {len(members)} members, {out.stat().st_size / 1e6:.1f} MB")


@command
def audit(
    folder: FolderArgument,
    out: Annotated[
        Path | None, typer.Option(help="A folder for manifest.csv and a page of the scans.")
    ] = None,
    label: LabelOption = None,
    unlabelled: UnlabelledOption = "auto",
    patient_folder: PatientFolderOption = "auto",
) -> None:
    """Show how a folder is read, and list every problem that would stop training on it."""
    from thyroseg.ingest.accounts import note_what_is_left_out, print_account
    from thyroseg.ingest.manifest import read_manifest
    from thyroseg.reports.audit import AuditFolder

    with errors_as_one_line():
        choices = _check_choices(label, unlabelled, patient_folder)
        report = AuditFolder(out, folder) if out else None
        manifest = read_manifest(folder, choices, report.draw if report else None)
        manifest.check_trainable()
        if report:
            note_what_is_left_out(manifest)
            print(f"page: {report.write(manifest)}")
        print_account(manifest)


@command
def lookup(
    folder: FolderArgument,
    ids: Annotated[
        list[str] | None, typer.Argument(help="From metrics/; all scans if none.")
    ] = None,
    label: LabelOption = None,
    unlabelled: UnlabelledOption = "auto",
    patient_folder: PatientFolderOption = "auto",
) -> None:
    """Print the split and the file that each id stands for."""
    from thyroseg.ingest.manifest import read_manifest

    with errors_as_one_line():
        manifest = read_manifest(folder, _check_choices(label, unlabelled, patient_folder))
        for row in manifest.look_up(ids or ()):
            print(row.id, row.place or "left out", printable(row.name), sep="\t")
    if manifest.findings.problems:
        print("note: the splits may change, as `thyroseg audit` finds problems", file=sys.stderr)


@command
def check(
    base: Annotated[str, typer.Argument(help="A git revision, such as origin/main.")],
    tolerance: Annotated[
        float, typer.Option(min=0, max=1, help="How far validation Dice may fall.")
    ] = 0.01,
    alarm_tolerance: Annotated[
        float, typer.Option(min=0, max=1, help="How far the share of false alarms may rise.")
    ] = 0.1,
) -> None:
    """Print the change in metrics as Markdown; fail if they fell, are missing or are stale."""
    from thyroseg.project.requirements import require_project

    with errors_as_one_line():
        require_project("check")
        from thyroseg.project import check as gate

        gate.check(base, tolerance, alarm_tolerance)


def _check_choices(
    labels: list[str] | None, unlabelled: Literal["auto", "skip", "healthy"], level: str
) -> Choices:
    from thyroseg.settings.fetch import Choices, check_labels, check_patient_folder

    chosen = check_labels(labels, "--label ") if labels else None
    return Choices(chosen, unlabelled, check_patient_folder(level, "--patient-folder "))


@command
def study(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...", help="Your own, or losses, networks, epochs, benchmark or ablation."
        ),
    ],
    budget: Annotated[
        Literal["cpu", "gpu", "paper"] | None,
        typer.Option(
            help="cpu: 10 minutes a run on two cores. gpu: the papers' recipes on fold 0. "
            "paper: with five folds and 800 epochs. Without it, a built-in study has cpu, "
            "and your own has the settings of params.yaml."
        ),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Runs at a time; they share the cores.")] = 1,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the DVC commands and the expected time.")
    ] = False,
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Build the tables from the records that exist.")
    ] = False,
    export: Annotated[
        bool, typer.Option("--export", help="Write each run's bundle to bundles/studies.")
    ] = False,
) -> None:
    """Run a table's experiments through DVC's queue, then build the table."""
    from thyroseg.project.requirements import require_project

    with errors_as_one_line():
        require_project()
        from thyroseg.studies.command import run_studies

        succeeded = run_studies(names, budget, jobs, dry_run, no_run, export)
    if not succeeded:
        raise typer.Exit(1)


@command
def distil(
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", "-S", metavar="KEY=VALUE", help="For all four runs. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the DVC commands.")] = False,
) -> None:
    """Train the shipped models' two teachers and two students, into bundles/distilled."""
    from thyroseg.project.requirements import require_project

    with errors_as_one_line():
        require_project()
        from thyroseg.studies import distilling

        distilling.distil(settings or [], dry_run)


@command
def report(
    out: Annotated[Path, typer.Option(help="The page to write.")] = REPORT,
) -> None:
    """Write one HTML page with every study's tables and figures, and LaTeX in build/tables."""
    from thyroseg.project.requirements import require_project

    with errors_as_one_line():
        require_project()
        from thyroseg.studies.command import write_report

        write_report(out)
    print(out)


@command
def init(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    demo: Annotated[
        bool, typer.Option("--demo", help="Set it up for a short run on phantoms.")
    ] = False,
    data: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Set it up for your own scans.")
    ] = None,
    label: LabelOption = None,
    unlabelled: UnlabelledOption = "auto",
    patient_folder: PatientFolderOption = "auto",
) -> None:
    """Start a pipeline project, with git and DVC set up."""
    from thyroseg.project.init import init_project

    with errors_as_one_line():
        choices = _check_choices(label, unlabelled, patient_folder)
        committed = init_project(folder, demo, data, choices)
    print(f"Next: cd {shlex.quote(str(folder))} && dvc repro")
    if not committed:
        print("Before `dvc exp run`, set git's user.name and user.email, and run `git commit`.")
