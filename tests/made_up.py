"""Findings and photos that no network made, for tests of what follows from them."""

import datetime
import hashlib

from funduscope.domain.findings import Findings, Prediction, Quality
from funduscope.domain.patient import PatientId, Person
from funduscope.domain.tags import Tags
from funduscope.inference.networks import Examined
from funduscope.screening.identity import Identifier

TODAY = datetime.date(2026, 6, 1)
LAST_YEAR = datetime.date(2025, 6, 1)


def seen(grade, risk, edema=0, chance=0.3, other=(), scale="icdr", **quality):
    """Findings of a photo; graded, unless `quality` gives another status."""
    return Findings(
        model="test 1",
        quality=Quality(**{"status": "graded", **quality}),
        prediction=Prediction(
            probabilities=(0.2,) * 5, severity=grade, grade=grade, edema=edema, p_referable=chance
        ),
        risk=risk,
        other=other,
        scale=scale,
    )


HEALTHY = seen(0, "low", chance=0.01)
MILD = seen(1, "low", chance=0.05)
BORDERLINE = seen(0, "borderline")
MODERATE = seen(2, "referable", chance=0.9)
SEVERE = seen(3, "referable", chance=0.95)
PROLIFERATIVE = seen(4, "urgent", chance=0.99)
BLURRED = seen(0, "unknown", status="ungradable", cause="blur")
BLURRED_WITH_DISEASE = seen(2, "referable", status="ungradable", cause="blur")
DISC_CENTRED = seen(0, "low", chance=0.01, limits=("off_centre",))
UNREADABLE = Findings.unreadable("The file is empty.", "test 1")


def tagged(patient=None, issuer="", eye=None, day=None, **person):
    """What a DICOM or EXIF header might say."""
    return Tags(
        patient=PatientId(id=patient, issuer=issuer) if patient else None,
        person=Person(**person),
        eye=eye,
        dates=(day,) if day else (),
    )


def filed(path, findings=HEALTHY, tags=None, stated=None, content=None, identifier=None):
    """A photo at this path, received `TODAY`. Its content is its own, unless that is given."""
    digest = hashlib.sha256(repr(content or (path, findings, tags)).encode()).hexdigest()
    examined = Examined(findings, tags or Tags(), digest)
    return (identifier or Identifier()).file(examined, path, stated, TODAY)
