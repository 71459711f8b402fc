"""From the gate's raw outputs to a refusal that tells the operator what to change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import cv2
from numpy.typing import NDArray

from funduscope.domain.scales import Eye
from funduscope.imaging.photo import Pixels
from funduscope.inference.card import Gate
from funduscope.inference.grader import sigmoid, softmax

# The order of these two tables is the order of the network's outputs.
KINDS = {
    "fundus": "a colour fundus photo",
    "grey": "a grey or single-colour picture, such as red-free, angiography or OCT",
    "wide_field": "a wide-field or false-colour picture",
    "outer_eye": "a photo of the outer eye",
    "other": "some other picture",
}
FAULTS = {
    "blur": "The photo is blurred; refocus and ask the patient to keep still.",
    "dark": "The photo is too dark; raise the flash, or darken the room to widen the pupil.",
    "glare": "The photo is burnt out by glare; lower the flash and centre the camera on the pupil.",
    "lashes": "Lashes or a lid hide the retina; ask the patient to open the eye wide, or lift the lid.",
    "haze": "The photo is hazy; clean the lens, check the working distance, and dilate if it stays so.",
}
OFF_CENTRE = "The macula or the disc is out of view; ask the patient to look at the fixation target."
MIN_DIAMETER = 128
_SURE_OF_SIDE = 0.98


@dataclass(frozen=True)
class Refusal:
    status: Literal["ungradable", "not_fundus"]
    reason: str


@dataclass(frozen=True)
class Verdict:
    refusal: Refusal | None
    p_ungradable: float
    apparent_eye: Eye | None


def gate_input(square: Pixels, size: int) -> Pixels:
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)


def judge(
    outputs: Mapping[str, NDArray[Any]], gate: Gate, diameter: int, other_modality: str | None
) -> Verdict:
    """`diameter` is the field's, in the photo's own pixels; `other_modality` is what its tags say it is."""
    kinds = softmax(outputs["kind_logits"])
    ungradable, off_centre, left = sigmoid(outputs["quality_logits"].astype(float)).tolist()
    refusal = None
    # Each test is written so that an output that is no number refuses.
    if other_modality or not 1 - kinds[0] < gate.not_fundus:
        seen = (
            f"is tagged as {other_modality}"
            if other_modality
            else f"looks like {list(KINDS.values())[1 + kinds[1:].argmax()]}"
        )
        refusal = Refusal("not_fundus", f"This {seen}; take a standard colour photo of the retina.")
    elif diameter < MIN_DIAMETER:
        refusal = Refusal(
            "ungradable", f"The retina is under {MIN_DIAMETER} pixels wide; export the photo at full size."
        )
    elif not ungradable < gate.ungradable:
        refusal = Refusal("ungradable", list(FAULTS.values())[outputs["fault_logits"].argmax()])
    elif not off_centre < gate.off_centre:
        refusal = Refusal("ungradable", OFF_CENTRE)
    sure = not refusal and max(left, 1 - left) > _SURE_OF_SIDE
    return Verdict(refusal, ungradable, ("left" if left > 0.5 else "right") if sure else None)
