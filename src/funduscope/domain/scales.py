"""The scales that eyes are graded on."""

from typing import Literal, TypeAlias, get_args

Eye: TypeAlias = Literal["left", "right"]
Scale: TypeAlias = str
"""`icdr`, `messidor`, `binary`, or a user's own, spelled out as in `R0, R1 | R2, R3`.

The grades stand in rising order, and those after the bar are referable. Two scales that are spelled
alike are the same scale, so a set and a model can be checked against each other.
"""

GRADE_NAMES: dict[Scale, tuple[str, ...]] = {
    "icdr": ("none", "mild", "moderate", "severe", "proliferative"),
    "messidor": ("R0", "R1", "R2", "R3"),
    "binary": ("not referable", "referable"),
}
MAX_GRADES = 10
REFERABLE_GRADE = 2
SEVERE_GRADE = 3
PROLIFERATIVE_GRADE = 4
REFERABLE_EDEMA = 2
OtherFinding: TypeAlias = Literal[
    "glaucoma", "macular_degeneration", "drusen", "myopia", "cataract", "membrane", "vascular", "laser"
]
OTHER_FINDINGS: tuple[OtherFinding, ...] = get_args(OtherFinding)
"""In the order of a grader's `other_logits`. `vascular` is an occlusion or hypertensive retinopathy."""


def parse_scale(text: str) -> Scale:
    """The scale in its one spelling. Raises `ValueError` if the text is none.

    >>> parse_scale("R0,R1|R2,  R3")
    'R0, R1 | R2, R3'
    """
    if text.strip().casefold() in GRADE_NAMES:
        return text.strip().casefold()
    sides = [[name.strip() for name in side.split(",")] for side in text.split("|")]
    names = [name.casefold() for side in sides for name in side]
    if len(sides) != 2 or not all(names) or len(set(names)) < len(names) or len(names) > MAX_GRADES:
        raise ValueError(
            f"{text!r} is no scale. Write {', '.join(GRADE_NAMES)}, or up to {MAX_GRADES} different grades "
            "in rising order, with a bar before the first that is referable: 'R0, R1 | R2, R3'"
        )
    return " | ".join(", ".join(side) for side in sides)


def grade_names(scale: Scale) -> tuple[str, ...]:
    return GRADE_NAMES.get(scale) or tuple(scale.replace(" | ", ", ").split(", "))


def first_referable(scale: Scale) -> int:
    """The lowest grade that is referable."""
    if scale in GRADE_NAMES:
        return 1 if scale == "binary" else REFERABLE_GRADE
    return scale.split("|")[0].count(",") + 1


def tells_urgency(scale: Scale) -> bool:
    """Whether grade 3 is known to be severe, and the top grade urgent. Other scales tell referral alone."""
    return scale in ("icdr", "messidor")
