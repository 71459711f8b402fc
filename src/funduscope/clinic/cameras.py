"""The clinic's cameras: naming them, and grading each one's photos with its own calibration."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from funduscope.clinic.camera_records import Camera, Cameras, Check, Naming
from funduscope.clinic.context import Clinic
from funduscope.clinic.store import audit, cameras
from funduscope.clinic.store.cameras import StoredCheck
from funduscope.domain.findings import Findings
from funduscope.errors import NotFoundError
from funduscope.inference.card import Card
from funduscope.inference.networks import Examined


def findings_for(db: Connection, card: Card, camera: str | None, examined: Examined) -> Findings:
    """With the camera's own calibration, if it has one for this model."""
    check = cameras.check_for(db, camera, card.label)
    if not (check and check.calibration and examined.frames):
        return examined.findings
    findings = examined.findings_by(check.calibration.on(card))
    return findings.replace(model=cameras.calibrated_label(card.label, check.id))


def alerts(db: Connection, exam_id: int) -> Iterator[str]:
    for camera in cameras.not_validated_in(db, exam_id):
        yield (
            f"The camera {camera} has not been validated."
            if camera
            else "The camera is unnamed, and not validated."
        )


def overview(clinic: Clinic) -> Cameras:
    model, listed = clinic.card.label, []
    with clinic.database.transaction(write=False) as db:
        for row in cameras.in_use(db):
            check = cameras.check_for(db, row["camera"], model)
            listed.append(
                Camera(
                    **row,
                    validated=bool(check and check.figures.validated),
                    standing=_standing(row["camera"], check, cameras.checks_of(db, row["camera"])),
                    check=_shown(check) if check else None,
                )
            )
    return Cameras(model=model, cameras=listed)


def name(clinic: Clinic, naming: Naming, who: str) -> None:
    """No finding changes. A check stays with the name that it was made under."""
    with clinic.database.transaction() as db:
        photos = cameras.rename(db, naming)
        if not photos:
            raise NotFoundError("No photo of those days has that site and camera.")
        audit.note(db, who, "name camera", detail=f"{photos} photos: {naming.model_dump_json()}")


def remove_check(clinic: Clinic, check_id: int, who: str) -> None:
    """The camera's next photos get the model's own calibration. Stored results stay as they are."""
    with clinic.database.transaction() as db:
        camera = cameras.end_check(db, check_id)
        if camera is None:
            raise NotFoundError("That check has been removed or replaced already.")
        audit.note(db, who, "remove camera check", detail=f"check {check_id} of {camera}")


def _shown(check: StoredCheck) -> Check:
    return Check(
        id=check.id,
        has_calibration=bool(check.calibration),
        figures=check.figures,
        who=check.who,
        time=check.time,
    )


def _standing(camera: str | None, check: StoredCheck | None, of_all_models: Sequence[StoredCheck]) -> str:
    if camera is None:
        return "Not validated: a camera needs a name for that."
    if check:
        used = f"camera calibration {check.id}" if check.calibration else "the model's own calibration"
        return f"{check.figures.verdict} It uses {used}."
    if of_all_models:
        lapsed = of_all_models[0]
        kind = "calibration" if lapsed.calibration else "check"
        return f"Not validated: its {kind} was for {lapsed.model}, and has lapsed."
    return "Not validated: it has not been checked against blind grades."
