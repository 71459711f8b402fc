"""A report as a FHIR R4 bundle: a collection to keep, or a transaction to send."""

import base64
import json
import re
from typing import Any, TypeAlias
from urllib.parse import quote

from funduscope.errors import UsageError
from funduscope.reports.formats import load_format
from funduscope.reports.report import EyeResult, LetterName, Report, stable_uuid

Json: TypeAlias = dict[str, Any]

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
SCREENING = ("134395001", "Diabetic retinopathy screening")
"""In SNOMED CT. LOINC's 105914-6 will not do: it stands for an autonomous AI that the FDA has cleared."""
_REFERRAL = ("3457005", "Referral to an ophthalmologist")
_SEVERITY = {
    "left": ("71490-7", "Left eye diabetic retinopathy severity level"),
    "right": ("71491-5", "Right eye diabetic retinopathy severity level"),
}
_GRADES = (
    ("LA18643-9", "No apparent retinopathy"),
    ("LA18644-7", "Mild non-proliferative retinopathy"),
    ("LA18645-4", "Moderate non-proliferative retinopathy"),
    ("LA18646-2", "Severe non-proliferative retinopathy"),
    ("LA18648-8", "Proliferative retinopathy"),
)
_DIAGNOSES = {1: "312903003", 2: "312904009", 3: "312905005", 4: "59276001"}
_SITES = {"left": ("1290031003", "Left eye"), "right": ("1290032005", "Right eye")}
_WHY_NO_GRADE = {
    "absent": ("not-applicable", "The eye is absent"),
    "missing": ("not-performed", "No photo"),
    "ungradable": ("unknown", "Could not be graded"),
}
_HL7 = "http://terminology.hl7.org/CodeSystem"
_URI = "urn:ietf:rfc:3986"
_SHARED = ("Patient", "Practitioner", "Device")
"""Other exams refer to these too, so a transaction never overwrites them."""


def write(report: Report, letter: LetterName = "both", superseded: bool = False) -> bytes:
    """The status is `preliminary` until a person signs, and only then is a diagnosis coded."""
    entries = [{"fullUrl": _url(one), "resource": one} for one in _resources(report, superseded)]
    return _bundle("collection", entries)


def transaction(report: Report) -> bytes:
    """A signed report with its PDF, for a server's base address.

    Each resource is addressed by an identifier that all versions of the exam share. So sending twice makes
    one record, and an amendment replaces it. The sender must keep the versions in order.
    """
    if not report.signature:
        raise UsageError("Only a signed report can be sent.")
    diagnostic, *others = _resources(report, superseded=False)
    diagnostic["presentedForm"] = [
        {
            "contentType": "application/pdf",
            "title": report.for_doctor.title,
            "data": base64.b64encode(load_format("pdf").write(report)).decode(),
        }
    ]
    # An amendment may file such a photo under an eye. Contained, its observation goes with the old version.
    for loose in [one for one in others if one["resourceType"] == "Observation" and "bodySite" not in one]:
        others.remove(loose)
        diagnostic["contained"] = [loose]
        diagnostic["result"][diagnostic["result"].index(_reference(loose))] = {"reference": f"#{loose['id']}"}
    return _bundle("transaction", [_request(one) for one in (diagnostic, *others)])


def _bundle(kind: str, entries: list[Json]) -> bytes:
    bundle = {"resourceType": "Bundle", "type": kind, "entry": entries}
    return json.dumps(bundle, ensure_ascii=False, indent=1).encode()


def _request(resource: Json) -> Json:
    kind, (identifier,) = resource["resourceType"], resource["identifier"]
    token = "|".join(re.sub(r"[\\,|$]", r"\\\g<0>", identifier[part]) for part in ("system", "value"))
    search = f"identifier={quote(token, safe=':/')}"
    if kind in _SHARED:
        request = {"method": "POST", "url": kind, "ifNoneExist": search}
    else:
        request = {"method": "PUT", "url": f"{kind}?{search}"}
    without_id = {name: value for name, value in resource.items() if name != "id"}  # the server chooses it
    return {"fullUrl": _url(resource), "resource": without_id, "request": request}


def _resource(kind: str, known_by: tuple[object, ...], **fields: Any) -> Json:
    """FHIR allows no empty values, so they are left out.

    The identifier must differ from the entry's `fullUrl`, which a server may replace wherever it stands.
    """
    entry, lasting = stable_uuid("entry", kind, *known_by), stable_uuid(kind, *known_by)
    own = {"resourceType": kind, "id": str(entry), "identifier": [{"system": _URI, "value": lasting.urn}]}
    return own | {name: value for name, value in fields.items() if value}


def _url(resource: Json) -> str:
    return f"urn:uuid:{resource['id']}"


def _reference(resource: Json) -> Json:
    return {"reference": _url(resource)}


def _concept(system: str, code: str, text: str) -> Json:
    return {"coding": [{"system": system, "code": code}], "text": text}


def _resources(report: Report, superseded: bool) -> list[Json]:
    """The DiagnosticReport first."""
    signature, patient = report.signature, _patient(report)
    device = _resource(
        "Device",
        (report.model,),
        deviceName=[{"name": "Funduscope", "type": "model-name"}],
        version=[{"value": report.model}] if report.model else None,
    )
    graders = [signature.grader] if signature else []
    signers = [_resource("Practitioner", (report.register_id, one), name=[{"text": one}]) for one in graders]
    signed_by = [_reference(one) for one in signers]
    common = {
        "status": _status(report, superseded),
        "subject": _reference(patient),
        "effectiveDateTime": report.date.isoformat(),
        "issued": signature.time.isoformat() if signature else None,
    }
    observed_by = {"device": _reference(device), "performer": signed_by}
    observations = [
        _resource("Observation", (report.key, eye.eye), **common, **observed_by, **_observed(eye))
        for eye in report.eyes
    ]
    diagnostic = _resource(
        "DiagnosticReport",
        (report.key,),
        **common,
        code=_concept(SNOMED, *SCREENING),
        result=[_reference(one) for one in observations],
        resultsInterpreter=signed_by,
        conclusion=_conclusion(report, superseded),
        conclusionCode=_diagnoses(report),
    )
    next_step = _resource(
        "ServiceRequest",
        (report.key,),
        **_next_step(report, superseded),
        subject=_reference(patient),
        authoredOn=common["issued"],
        requester=signed_by[0] if signed_by else None,
        reasonReference=[_reference(diagnostic)],
    )
    return [diagnostic, *observations, next_step, patient, *signers, device]


def _status(report: Report, superseded: bool) -> str:
    if superseded:
        return "entered-in-error"  # R4's word for a report that was final and has been withdrawn
    if not report.signature:
        return "preliminary"
    return "final" if report.signature.version == 1 else "amended"


def _patient(report: Report) -> Json:
    subject = report.subject
    return _resource(
        "Patient",
        (subject.system, subject.id) if subject.id else (report.key,),
        identifier=[{"system": subject.system, "value": subject.id}] if subject.id else None,
        name=[{"text": subject.name}] if subject.name else None,
        birthDate=subject.birth_date.isoformat() if subject.birth_date else None,
        gender=subject.sex,
    )


def _observed(eye: EyeResult) -> Json:
    components: list[Json] = [
        {"code": {"text": "Signs of another condition"}, "valueString": one} for one in eye.other_findings
    ]
    if eye.edema is not None:  # a risk read from exudates, and never the diagnosis of macular edema
        components.insert(0, {"code": {"text": "Macular edema risk (0 to 2)"}, "valueInteger": eye.edema})
    fields = {
        "category": [_concept(f"{_HL7}/observation-category", "exam", "Exam")],
        "code": _concept(LOINC, *_SEVERITY[eye.eye]) if eye.eye else _concept(SNOMED, *SCREENING),
        "bodySite": _concept(SNOMED, *_SITES[eye.eye]) if eye.eye else None,
        "method": {"text": "Colour fundus photography"},  # LOINC's own names say "by ophthalmoscopy"
        "note": [{"text": eye.statement}],
        "component": components,
    }
    if eye.grade is None:
        return fields | {
            "dataAbsentReason": _concept(f"{_HL7}/data-absent-reason", *_WHY_NO_GRADE[eye.status])
        }
    return fields | {"valueCodeableConcept": _concept(LOINC, *_GRADES[eye.grade])}


def _diagnoses(report: Report) -> list[Json]:
    grade = max((eye.grade or 0 for eye in report.eyes), default=0)
    return [_concept(SNOMED, _DIAGNOSES[grade], _GRADES[grade][1])] if report.signature and grade else []


def _conclusion(report: Report, superseded: bool) -> str:
    """The doctor's letter, without its tables."""
    letter = report.for_doctor
    lines = [letter.if_superseded] if superseded else []
    lines += [letter.headline, *letter.summary]
    for section in letter.sections:
        lines += [f"{section.heading}:", *section.paragraphs, section.address, *section.points]
    return "\n".join(filter(None, [*lines, letter.signed, *letter.small_print]))


def _next_step(report: Report, superseded: bool) -> Json:
    """The referral, or else the next screening. Every report has one, so an amendment can replace it."""
    referred = report.decision in ("refer", "urgent")
    if not report.signature:
        status, intent = "draft", "proposal"
    else:
        status, intent = "revoked" if superseded else "active", "order" if referred else "plan"
    return {
        "status": status,
        "intent": intent,
        "priority": "urgent" if report.decision == "urgent" else "routine",
        "code": _concept(SNOMED, *(_REFERRAL if referred else SCREENING)),
        "orderDetail": [{"text": report.decision}],
        "occurrencePeriod": {"end": report.due.isoformat()} if report.due else None,
    }
