from collections.abc import Iterable
from contextlib import ExitStack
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
    policy: options.Policy = options.DEFAULT_POLICY,
    pattern: options.Pattern = None,
    patients: options.Patients = None,
    date: options.Date = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Grade on this Ray cluster; `auto` finds a running one.")
    ] = None,
) -> None:
    """Grade photos, and say who must be referred."""
    from funduscope.screening.inputs import find_photos
    from funduscope.screening.launch import cores, start_ahead

    if resume and not output:
        raise UsageError("--resume needs the -o of the run that was broken off.")
    if per == "photo" and (policy != options.DEFAULT_POLICY or date):
        raise UsageError("A policy and a date apply to eyes and patients; add --per eye or --per patient.")
    inputs = find_photos(paths)
    single = len(inputs.photos) == 1
    if not (single or ray):  # the workers load while this process does
        start_ahead(min(workers or cores(), len(inputs.photos)))

    from funduscope.inference.model_file import MAPS, OPTIONAL, ModelFile
    from funduscope.inference.networks import Networks

    networks = Networks(ModelFile.open(model, without=OPTIONAL if maps else (*OPTIONAL, MAPS)))
    if single and not ray:
        networks.load_ahead()

    from funduscope.api.result import COLUMNS, Result
    from funduscope.cli.rows import show_exams, show_photos
    from funduscope.cli.summary import Summary
    from funduscope.reports import tables
    from funduscope.screening.batch import grade_stream
    from funduscope.screening.folders import Batch
    from funduscope.screening.journal import Journal
    from funduscope.screening.output import claimed, refuse_other_peoples_table

    batch, rules = Batch(inputs, pattern, patients), None
    summary, columns, exams = Summary(batch), list(COLUMNS), None
    if output:
        tables.check_format(output)
        options.refuse_overwriting(output, *paths, patients)
        refuse_other_peoples_table(output, (*COLUMNS, *tables.EXAM_COLUMNS), paths)
    if per != "photo":
        from funduscope.referral.policy import load_policy

        rules = load_policy(policy)
        networks.model.require_icdr()

    with ExitStack() as stack:
        workplace = stack.enter_context(claimed(output)) if output else None
        journal = None
        if workplace and (resume or not single):  # one photo is not worth keeping
            journal = stack.enter_context(Journal(workplace, networks.model.digest(), resume))
        photos = summary.counted(
            grade_stream(
                networks,
                batch.photos,
                workers=workers,
                identifier=batch.identifier,
                maps=maps,
                journal=journal,
                ray=ray,
            )
        )
        rows: Iterable[tables.Row] = (Result.of(photo).row(bool(maps)) for photo in photos)
        if rules:
            exams = batch.assess(photos, rules, date.date() if date else None)
            columns += tables.EXAM_COLUMNS
            rows = [row for exam in exams for row in tables.exam_rows(exam, per == "eye")]
        if output:
            tables.write_table(output, columns, rows, via=workplace)
        elif rules:
            show_exams(rows)
        else:
            show_photos(rows)
    if journal and resume:
        summary.terminal.say(f"Taken over from the earlier run: {journal.reused}.")
    summary.finish(f"Model: {networks.card.label}." + (f" Results: {output}" if output else ""), exams)
