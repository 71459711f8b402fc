"""An evaluation's figures in words, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from funduscope.evaluation.measures import ZONES

_LABELS = {
    "qwk": "QWK",
    "auc": "AUC",
    "auprc": "AUPRC",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "macro_f1": "Macro F1",
    "weighted_f1": "Weighted F1",
    "referable_auc": "Referable AUC",
    "referable_auprc": "Referable AUPRC",
    "qwk_gradable_only": "QWK, gradable only",
    "severe_called_routine": "Grade 3 or 4 called routine",
    "others": "Not referable",
    "sight_threatening": "Sight-threatening",
    "for_findings": "For findings",
    **{f"referable_{zone}": f"Referable: {zone}" for zone in ZONES},
    **{f"others_{zone}": f"Others: {zone}" for zone in ZONES},
}


def label(key: str) -> str:
    """A key of `metrics.json` as a heading."""
    return _LABELS.get(key) or key[:1].upper() + key[1:].replace("_", " ")


def padded(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each cell as wide as the widest of its column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [list(map(str.ljust, row, widths)) for row in rows]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    return ["  " + "  ".join(row).rstrip() for row in padded(rows)]


def _percent(figure: Mapping[str, Any]) -> str:
    return "{value:.1%} ({low:.1%} to {high:.1%})".format_map(figure).replace("% to", " to")


def _ranged(figure: Mapping[str, Any]) -> str:
    interval = "" if figure["low"] is None else " ({low:.3f} to {high:.3f})".format_map(figure)
    return f"{figure['value']:.3f}{interval}"


def _figure_lines(metrics: Mapping[str, Any]) -> list[str]:
    counted, caught = metrics["decisions"]["refusals_as_referrals"], metrics.get("sensitivity", {})
    figures = {
        "QWK": metrics.get("qwk"),
        "Accuracy": metrics.get("accuracy"),
        "Macro F1": metrics.get("macro", {}).get("f1"),
        "Referable AUC": metrics["referable"]["auc"],
        "Sensitivity: referable, and referred": counted["sensitivity"],
        "Specificity: not referable, and not referred": counted["specificity"],
        "Sight-threatening, and referred for findings": caught.get("sight_threatening"),
        "Proliferative, and called urgent": caught.get("urgent"),
    }
    for finding, pair in metrics.get("other_findings", {}).items():
        figures |= {f"{label(finding)}: {name}": figure for name, figure in pair.items()}
    defined = {name: one for name, one in figures.items() if one and one["value"] is not None}
    return _aligned([(name, _ranged(one), f"n = {one['n']}") for name, one in defined.items()])


def _zone_lines(zones: Mapping[str, Any]) -> list[str]:
    rows = [["", "n", *map(label, ZONES), "of which retake", "refused"]]
    for kind in ("referable", "others"):
        if n := zones[kind]["routine"]["n"]:
            apart = (f"{zones[kind][part]['value']:.1%}" for part in ("retake", "refused"))
            rows.append([label(kind), str(n), *(_percent(zones[kind][zone]) for zone in ZONES), *apart])
    return ["", *_aligned(rows)] if len(rows) > 1 else []


def summary_lines(metrics: Mapping[str, Any]) -> list[str]:
    """The main figures, each with its 95% interval, and the three shares."""
    heading = "{model} on {dataset}, split {split}, per {per}, with 95% intervals".format_map(metrics)
    shares = _zone_lines(metrics["zones"]) if "zones" in metrics else []
    outcomes = ", ".join(f"{count} {name}" for name, count in metrics["outcomes"].items())
    return [heading, *_figure_lines(metrics), *shares, "", f"  In all: {outcomes}"]
