from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from funduscope.cli import options
from funduscope.errors import UsageError


def grade(
    paths: options.Photos,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .csv, .json or .jsonl file.")
    ] = None,
    model: options.Model = None,
    workers: options.Workers = None,
    per: options.Per = "photo",
    maps: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="Write lesion maps and an overlay for each photo."),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with a run to the same -o that was broken off.")
    ] = False,
    policy: options.Policy = "ico-high",
    pattern: options.Pattern = None,
    patients: options.Patients = None,
    date: options.Date = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Grade on this Ray cluster; `auto` finds a running one.")
    ] = None,
) -> None:
    """Grade photos, and say who must be referred."""
    from funduscope.cli.batch import Batch
    from funduscope.cli.terminal import show_table
    from funduscope.domain.result import COLUMNS
    from funduscope.referral.policy import DEFAULT, load_policy
    from funduscope.reports import tables
    from funduscope.screening.batch import grade_stream
    from funduscope.screening.journal import Journal, folder_of
    from funduscope.screening.screener import Screener

    if resume and not output:
        raise UsageError("--resume needs the -o of the run that was broken off.")
    if per == "photo" and (policy != DEFAULT or date):
        raise UsageError("A policy and a date apply to eyes and patients; add --per eye or --per patient.")
    batch, screener, rules = Batch(paths, pattern, patients), Screener(model), load_policy(policy)
    if output:
        tables.check_format(output)
        options.refuse_overwriting(output, *paths, patients)
    if per != "photo":
        screener.model.require_icdr()

    single = len(batch.inputs.photos) == 1
    if single and not ray:
        screener.networks.load_ahead()
    journal = None
    if output and (resume or not single or folder_of(output).exists()):  # one photo is not worth keeping
        journal = Journal(output, screener.model.digest(), resume)
    with journal or nullcontext():
        results = batch.counted(
            grade_stream(
                screener,
                batch.inputs.photos,
                workers=workers,
                identifier=batch.identifier,
                maps=maps,
                journal=journal,
                ray=ray,
            )
        )
        columns: tuple[str, ...] = COLUMNS
        rows: Iterable[tables.Row] = (result.row(bool(maps)) for result in results)
        if per != "photo":
            columns += tables.EXAM_COLUMNS
            rows = [
                row
                for exam in batch.exams(results, rules, date)
                for row in tables.exam_rows(exam, per == "eye")
            ]
        if output:
            tables.write_table(output, columns, rows, via=journal.folder if journal else None)
            if journal and resume:
                batch.terminal.say(f"Taken over from the earlier run: {journal.reused}.")
        else:
            show_table(
                [column for column in columns if column not in ("model", "severity", "photos")], list(rows)
            )
    batch.finish(f"Model: {screener.card.label}." + (f" Results: {output}" if output else ""))
