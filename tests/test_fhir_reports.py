import base64
import json
from urllib.parse import parse_qs

import pytest
from fhirclient.models.bundle import Bundle
from report_cases import assessed, patient, report_of, sheets_of, shot, signed

from funduscope.errors import UsageError
from funduscope.reports import fhir
from funduscope.reports.settings import ClinicDetails, ClinicSettings

SEVERE = assessed(shot("right", 3, 2, other=("glaucoma",)), shot("left", None), shot(None))


def resources(data, kind):
    """Of a bundle that an independent library accepts as R4."""
    bundle = Bundle(json.loads(data), strict=True)
    return [entry.resource for entry in bundle.entry if entry.resource.resource_type == kind]


def identifier(who, **options):
    (resource,) = resources(fhir.write(report_of(assessed(patient=who), **options)), "Patient")
    return resource.identifier[0].system, resource.identifier[0].value


def addresses(report):
    return [entry["request"] for entry in json.loads(fhir.transaction(report))["entry"]]


@pytest.mark.parametrize(
    ("signature", "status"), [(None, "preliminary"), (signed(1), "final"), (signed(2), "amended")]
)
def test_only_a_signed_report_is_final_and_codes_a_diagnosis(signature, status):
    data = fhir.write(report_of(SEVERE, signature=signature))
    (diagnostic,) = resources(data, "DiagnosticReport")
    assert {one.status for one in (diagnostic, *resources(data, "Observation"))} == {status}
    assert (b"312905005" in data) == bool(signature)
    assert resources(data, "ServiceRequest")[0].status == ("active" if signature else "draft")
    assert b"312912001" not in data and b"105914-6" not in data


def test_each_eye_has_its_own_codes():
    right, left, _ = resources(fhir.write(report_of(SEVERE)), "Observation")
    codes = [part.coding[0].code for part in (right.code, right.bodySite, right.valueCodeableConcept)]
    assert codes == ["71491-5", "1290032005", "LA18646-2"]
    codes = [part.coding[0].code for part in (left.code, left.bodySite, left.dataAbsentReason)]
    assert codes == ["71490-7", "1290031003", "unknown"]
    assert [(part.valueInteger, part.valueString) for part in right.component] == [
        (2, None),
        (None, "glaucoma"),
    ]
    assert left.valueCodeableConcept is None and left.component is None


def test_every_identifier_has_a_system_and_every_reference_resolves():
    data = fhir.write(report_of(SEVERE, signature=signed()))
    references = []
    entries = json.loads(data, object_hook=lambda part: references.append(part.get("reference")) or part)[
        "entry"
    ]
    assert all(entry["resource"]["identifier"][0]["system"] for entry in entries)
    assert set(references) - {None} <= {entry["fullUrl"] for entry in entries}


@pytest.mark.parametrize(
    ("photo", "code", "priority", "due"),
    [
        (shot("left", 4), "3457005", "urgent", "2026-04-03"),
        (shot("left", 2), "3457005", "routine", "2026-06-02"),
        (shot("left", 0, risk="borderline"), "134395001", "routine", "2026-06-02"),
        (shot("left", 0), "134395001", "routine", "2027-03-04"),
    ],
)
def test_the_due_date_is_data(photo, code, priority, due):
    (request,) = resources(fhir.write(report_of(assessed(shot("right"), photo))), "ServiceRequest")
    assert (request.code.coding[0].code, request.priority) == (code, priority)
    assert request.occurrencePeriod.end.as_json() == due


def test_a_superseded_version_is_withdrawn():
    data = fhir.write(report_of(SEVERE, signature=signed()), superseded=True)
    assert resources(data, "DiagnosticReport")[0].status == "entered-in-error"
    assert resources(data, "ServiceRequest")[0].status == "revoked"


def test_one_id_of_two_issuers_or_clinics_is_two_patients():
    found = {
        identifier(patient(issuer=issuer), register_id=clinic) for issuer in ("", "a") for clinic in "xy"
    }
    assert len(found) == 4


def test_a_clinic_can_name_its_systems():
    clinic = ClinicDetails(
        ClinicSettings(patient_system="urn:x:own", issuer_systems={"North": "urn:x:north"})
    )
    assert identifier(patient(), clinic=clinic) == ("urn:x:own", "17")
    assert identifier(patient(issuer="NORTH"), clinic=clinic) == ("urn:x:north", "17")
    assert identifier(patient(issuer="2.16.840.1.9"), clinic=clinic) == ("urn:oid:2.16.840.1.9", "17")
    assert identifier(patient(issuer="South"), clinic=clinic)[0].startswith("urn:uuid:")


def test_a_transaction_holds_the_signed_pdf():
    (diagnostic,) = resources(fhir.transaction(report_of(SEVERE, signature=signed())), "DiagnosticReport")
    assert "Signed by A. Grader" in " ".join(sheets_of(base64.b64decode(diagnostic.presentedForm[0].data)))
    assert diagnostic.result[2].reference == f"#{diagnostic.contained[0].id}"
    with pytest.raises(UsageError, match="signed"):
        fhir.transaction(report_of(SEVERE))


def test_an_amendment_replaces_every_resource_of_its_exam_and_none_of_another():
    first = addresses(report_of(SEVERE, signature=signed(1)))
    assert addresses(report_of(assessed(), signature=signed(2))) == first  # though now routine
    replaced = {one["url"] for one in first if one["method"] == "PUT"}
    assert {url.partition("?identifier=")[0] for url in replaced} == {
        "DiagnosticReport",
        "Observation",
        "ServiceRequest",
    }
    assert all("ifNoneExist" in one for one in first if one["method"] != "PUT")
    assert not replaced & {one["url"] for one in addresses(report_of(key="other", signature=signed()))}


def test_an_id_cannot_change_the_search_for_its_patient():
    report = report_of(assessed(patient=patient("1,2|3&x=4")), signature=signed())
    (request,) = [one for one in addresses(report) if one["url"] == "Patient"]
    assert parse_qs(request["ifNoneExist"]) == {"identifier": [rf"{report.subject.system}|1\,2\|3&x=4"]}


def test_no_identifier_is_an_address_that_a_server_would_rewrite():
    entries = json.loads(fhir.transaction(report_of(SEVERE, signature=signed(1))))["entry"]
    identifiers = {entry["resource"]["identifier"][0]["value"] for entry in entries}
    assert identifiers.isdisjoint(entry["fullUrl"] for entry in entries)
