from typing import Annotated, Literal

from typer import Option

from funduscope.cli import options


def report(
    paths: options.Photos,
    output: options.Folder,
    format: Annotated[
        Literal["html", "pdf", "fhir", "dicom"], Option(help="Of each patient's report.")
    ] = "html",
    model: options.Model = None,
    workers: options.Workers = None,
    policy: options.Policy = "ico-high",
    pattern: options.Pattern = None,
    patients: options.Patients = None,
    date: options.Date = None,
) -> None:
    """Write one report for each patient, and a worklist."""
    from funduscope.cli.batch import Batch
    from funduscope.referral.policy import load_policy
    from funduscope.reports.folder import write_reports
    from funduscope.reports.formats import load_format
    from funduscope.screening.batch import grade_stream
    from funduscope.screening.screener import Screener

    batch, screener, rules, kind = (
        Batch(paths, pattern, patients),
        Screener(model),
        load_policy(policy),
        load_format(format),
    )
    screener.model.require_clinical()
    options.refuse_overwriting(output / "worklist.csv", patients)
    results = batch.counted(
        grade_stream(screener, batch.inputs.photos, workers=workers, identifier=batch.identifier)
    )
    exams = batch.exams(results, rules, date)
    write_reports(exams, screener, kind, output, workers, batch.terminal)
    batch.finish(f"Reports written: {len(exams)}. Start at {output / 'worklist.html'}")
