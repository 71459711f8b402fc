from pathlib import Path

from funduscope.cli import options

_CREDIT = "Photo: IDRiD, by Prasanna Porwal, Samiksha Pachade and Manesh Kokare, CC BY 4.0."


def demo(output: options.Folder = Path("funduscope-demo")) -> None:
    """Grade the bundled photo, and write its report."""
    import datetime

    from funduscope.api.result import Result
    from funduscope.api.screener import Screener
    from funduscope.cli.terminal import Terminal, show_table
    from funduscope.domain.patient import PatientId
    from funduscope.domain.statements import Statement
    from funduscope.inference.model_file import BUNDLED
    from funduscope.referral.assess import assess_all
    from funduscope.referral.policy import load_policy
    from funduscope.reports.folder import write_reports
    from funduscope.reports.formats import load_format
    from funduscope.screening.exams import into_exams
    from funduscope.screening.identity import Identifier

    networks, terminal, file = Screener().networks, Terminal(), BUNDLED / "demo.jpg"
    examined = networks.examine(file)
    eye = examined.findings.quality.apparent_eye
    stated = Statement(patient=PatientId(id="demo"), eye=eye, date=datetime.date.today())
    photo = Identifier().file(examined, str(file), stated)
    show_table(("status", "grade", "edema", "p_referable", "decision", "reason"), [Result.of(photo).row()])
    exams = assess_all(into_exams([photo]), load_policy())
    (page,) = write_reports(exams, load_format("html"), output, overlay=networks.overlay, credit=_CREDIT)
    terminal.say(_CREDIT)
    terminal.say(f"Report: {page.resolve()}")
