"""The scales that eyes are graded on."""

from typing import Literal, TypeAlias, get_args

Eye: TypeAlias = Literal["left", "right"]
Scale: TypeAlias = Literal["icdr", "messidor"]

GRADE_NAMES: dict[Scale, tuple[str, ...]] = {
    "icdr": ("none", "mild", "moderate", "severe", "proliferative"),
    "messidor": ("R0", "R1", "R2", "R3"),
}
REFERABLE_GRADE = 2
REFERABLE_EDEMA = 2
OtherFinding: TypeAlias = Literal[
    "glaucoma", "macular_degeneration", "drusen", "myopia", "cataract", "membrane", "vascular", "laser"
]
OTHER_FINDINGS: tuple[OtherFinding, ...] = get_args(OtherFinding)
"""In the order of a grader's `other_logits`. `vascular` is an occlusion or hypertensive retinopathy."""
