from pathlib import Path

from funduscope.cli import options


def demo(output: options.Folder = Path("funduscope-demo")) -> None:
    """Grade the bundled photo, and write its report."""
    from funduscope.cli.terminal import Terminal, show_table
    from funduscope.inference.model_file import BUNDLED
    from funduscope.referral.policy import load_policy
    from funduscope.reports.folder import write_reports
    from funduscope.reports.formats import load_format
    from funduscope.screening.grouping import into_exams
    from funduscope.screening.screener import Screener

    screener, terminal = Screener(), Terminal()
    result = screener.grade(BUNDLED / "demo.jpg")
    show_table(("status", "grade", "edema", "p_referable", "decision", "reason"), [result.row()])
    credit = "Photo: IDRiD, by Prasanna Porwal, Samiksha Pachade and Manesh Kokare, CC BY 4.0."
    (exam,) = into_exams(
        [result.model_copy(update={"patient": "demo", "eye": result.apparent_eye})], load_policy()
    )
    (page,) = write_reports(
        [exam.model_copy(update={"notes": (*exam.notes, credit)})], screener, load_format("html"), output
    )
    terminal.say(credit)
    terminal.say(f"Report: {page.resolve()}")
