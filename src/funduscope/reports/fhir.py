"""A patient's report as a FHIR R4 bundle."""

import json
import uuid
from typing import Any

from funduscope.referral.decision import describe
from funduscope.referral.exam import EyeAssessment
from funduscope.reports.patient import DISCLAIMER, Report

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
SCREENING = "105914-6"
"""Screening for diabetic retinopathy by software. LOINC's codes for each eye say "by ophthalmoscopy"."""
GRADE_ANSWERS = ("LA18643-9", "LA18644-7", "LA18645-4", "LA18646-2", "LA18648-8")
_DIAGNOSES = {1: "312903003", 2: "312904009", 3: "312905005", 4: "59276001"}
_SITES = {"left": "8966001", "right": "18944008"}
_HL7 = "http://terminology.hl7.org/CodeSystem"


def _concept(system: str, code: str, text: str) -> dict[str, Any]:
    return {"coding": [{"system": system, "code": code}], "text": text}


def write(report: Report) -> bytes:
    """The status is `preliminary` until a person signs, and only then are diagnoses coded."""
    exam, signature, wording = report.exam, report.signature, report.wording()
    entries: list[dict[str, Any]] = []

    def add(kind: str, key: object = "", **fields: Any) -> dict[str, str]:
        identity = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{report.key} {kind} {key}"))
        present = {name: value for name, value in fields.items() if value is not None and value != []}
        entries.append(
            {"fullUrl": f"urn:uuid:{identity}", "resource": {"resourceType": kind, "id": identity, **present}}
        )
        return {"reference": f"urn:uuid:{identity}"}

    patient = add(
        "Patient",
        identifier=[{"value": exam.patient}] if exam.patient else None,
        name=[{"text": exam.name}] if exam.name else None,
    )
    device = add(
        "Device",
        deviceName=[{"name": "Funduscope", "type": "model-name"}],
        version=[{"value": exam.model}] if exam.model else None,
    )
    signers = [add("Practitioner", name=[{"text": signature.grader}])] if signature else []
    shared = {
        "status": "preliminary" if not signature else "final" if signature.version == 1 else "amended",
        "code": _concept(LOINC, SCREENING, "Diabetic retinopathy screening"),
        "subject": patient,
        "effectiveDateTime": exam.date.isoformat(),
        "issued": signature.time.isoformat() if signature else None,
    }
    observations = [
        add("Observation", eye.eye, **shared, **_observed(eye), device=device, performer=signers)
        for eye in exam.eyes
    ]
    diagnoses = (
        [_concept(SNOMED, _DIAGNOSES[exam.grade], describe(exam.grade, None))]
        if signature and exam.grade
        else []
    )
    sentences = [f"{wording['headline']}.", exam.reason, *wording["notes"], wording["signed"], DISCLAIMER]
    add(
        "DiagnosticReport",
        **shared,
        result=observations,
        resultsInterpreter=signers,
        conclusion=" ".join(sentences),
        conclusionCode=diagnoses,
    )
    bundle = {"resourceType": "Bundle", "type": "collection", "entry": entries[::-1]}
    return json.dumps(bundle, ensure_ascii=False, indent=1).encode(errors="backslashreplace")


def _observed(eye: EyeAssessment) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "category": [_concept(f"{_HL7}/observation-category", "exam", "Exam")],
        "bodySite": _concept(SNOMED, _SITES[eye.eye], f"{eye.eye.capitalize()} eye") if eye.eye else None,
        "note": [{"text": eye.reason}],
        "component": []
        if eye.edema is None
        else [{"code": {"text": "Macular edema risk (0 to 2)"}, "valueInteger": eye.edema}],
    }
    if eye.grade is None:
        cause = {"absent": "not-applicable", "missing": "not-performed"}.get(eye.status, "unknown")
        return fields | {"dataAbsentReason": _concept(f"{_HL7}/data-absent-reason", cause, "Not graded")}
    return fields | {
        "valueCodeableConcept": _concept(LOINC, GRADE_ANSWERS[eye.grade], describe(eye.grade, None))
    }
