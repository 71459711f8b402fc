from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from funduscope.cli import options


def report(
    paths: options.Photos,
    output: options.Folder,
    format: Annotated[
        Literal["html", "pdf", "fhir", "dicom"], Option(help="Of each patient's report.")
    ] = "html",
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="en, es or hi. By default, each patient's own for their letter."),
    ] = None,
    letter: Annotated[
        Literal["both", "patient", "doctor"], Option(help="Which letters a report holds.")
    ] = "both",
    settings: Annotated[
        Path | None, Option(metavar="FILE", help="The clinic's name, address and language, as TOML.")
    ] = None,
    model: options.Model = None,
    workers: options.Workers = None,
    policy: options.Policy = options.DEFAULT_POLICY,
    pattern: options.Pattern = None,
    patients: options.Patients = None,
    date: options.Date = None,
) -> None:
    """Write one report for each patient, and a worklist."""
    from funduscope.screening.inputs import find_photos
    from funduscope.screening.launch import cores, start_ahead

    inputs = find_photos(paths)
    if len(inputs.photos) > 1:
        start_ahead(min(workers or cores(), len(inputs.photos)))

    from funduscope.cli.summary import Summary
    from funduscope.inference.model_file import OPTIONAL, ModelFile
    from funduscope.inference.networks import Networks
    from funduscope.referral.policy import load_policy
    from funduscope.reports.folder import write_reports
    from funduscope.reports.formats import load_format
    from funduscope.reports.settings import load_clinic
    from funduscope.screening.batch import grade_in, open_pool
    from funduscope.screening.folders import Batch
    from funduscope.screening.output import claimed

    batch, networks = Batch(inputs, pattern, patients), Networks(ModelFile.open(model, without=OPTIONAL))
    rules, kind, clinic = load_policy(policy), load_format(format), load_clinic(settings)
    if language:
        clinic.language_named(language)  # a wrong code should show before any photo is graded
    networks.model.require_clinical()
    worklist = output / "worklist.csv"
    options.refuse_overwriting(worklist, patients)
    summary, has_overlays = Summary(batch), kind.has_pictures and bool(networks.card.maps)
    with (
        claimed(worklist),
        closing(open_pool(networks, len(batch.photos), workers=workers, maps=has_overlays)) as pool,
    ):
        photos = summary.counted(grade_in(pool, batch.photos, batch.identifier))
        exams = batch.assess(photos, rules, date.date() if date else None)
        write_reports(
            exams,
            kind,
            output,
            overlay=pool.overlay if has_overlays else None,
            threads=pool.size + 1,
            clinic=clinic,
            language=language,
            letter=letter,
            progress=summary.terminal,
        )
    summary.finish(f"Reports written: {len(exams)}. Start at {output / 'worklist.html'}", exams)
