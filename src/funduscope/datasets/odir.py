"""ODIR's diagnostic keywords, as labels."""

import re
from collections.abc import Sequence

from funduscope.datasets.labels import GRADES
from funduscope.datasets.table import normal
from funduscope.domain.scales import OtherFinding

_FINDINGS: dict[OtherFinding, str] = {
    "glaucoma": "glaucoma",
    "macular_degeneration": "macular_degeneration",
    "drusen": "drusen",
    "myopia": "myopi",
    "cataract": "cataract|refractive_media_opacity",
    "membrane": "epi(retinal|macular)_membrane",
    "vascular": "occlusion|hypertensive",
    "laser": "laser",
}


def labels_of(keywords: str) -> dict[str, str]:
    """The cells that one eye's keywords stand for: its grade, and each other finding."""
    phrases = [normal(phrase) for phrase in re.split("[,\uff0c]", keywords)]
    unjudged = not keywords or "low_image_quality" in phrases
    return {"grade": _grade(phrases)} | {
        finding: "" if unjudged else str(any(re.search(pattern, phrase) for phrase in phrases))
        for finding, pattern in _FINDINGS.items()
    }


def _grade(phrases: Sequence[str]) -> str:
    """The worst retinopathy keyword. An eye with other findings alone has no grade."""
    grades = [GRADES.get(phrase.replace("severe_prolif", "prolif")) for phrase in phrases]
    if worst := max(filter(None, grades), default=None):
        return str(worst)
    if "diabetic_retinopathy" in phrases:
        return "1-4"
    return "0" if set(phrases) - {"lens_dust"} == {"normal_fundus"} else ""
