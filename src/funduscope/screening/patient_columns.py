"""What the columns of a table of patients may be called."""

from funduscope.datasets.headers import EYE, IMAGE, PATIENT, Vocabulary

_ACUITY = (
    "acuity",
    "visual_acuity",
    "va",
    "bcva",
    "best_corrected_visual_acuity",
    "vision",
    "snellen",
    "logmar",
)


def _acuity_of(*sides: str) -> tuple[str, ...]:
    """`acuity_right`, `VA (OD)`, `Right eye BCVA` and the like."""
    return tuple(name for word in _ACUITY for side in sides for name in (f"{word}_{side}", f"{side}_{word}"))


def _in_any_unit(names: tuple[str, ...]) -> tuple[str, ...]:
    units = ("snellen", "logmar", "decimal", "letters")
    return (
        *names,
        *(both for name in names for unit in units for both in (f"{name}_{unit}", f"{unit}_{name}")),
    )


PATIENT_VOCABULARY = Vocabulary(
    {
        "image": IMAGE,
        "patient": (
            *PATIENT,
            *("patientid", "patient_number", "patient_no", "mrn", "medical_record_number", "record_number"),
            *("hospital_number", "hospital_no", "nhs_number", "uhid", "paciente"),
        ),
        "issuer": ("issuer", "issuer_of_patient_id"),
        "eye": (*EYE, "ojo"),
        "date": ("date", "exam_date", "date_of_exam", "photo_date", "visit_date", "screening_date", "fecha"),
        "name": ("name", "patient_name", "patientname", "full_name", "nombre"),
        "given_name": ("given_name", "first_name", "forename"),
        "family_name": ("family_name", "last_name", "surname"),
        "birth_date": ("birth_date", "birthdate", "date_of_birth", "dob", "d_o_b", "born"),
        "sex": ("sex", "gender", "sexo"),
        "language": ("language", "preferred_language", "idioma"),
        "acuity": _in_any_unit(_ACUITY),
        "acuity_right": _in_any_unit(_acuity_of("right", "right_eye", "od", "re", "r")),
        "acuity_left": _in_any_unit(_acuity_of("left", "left_eye", "os", "le", "l")),
        "symptoms": ("symptoms", "symptom", "visual_symptoms", "symptomatic"),
        "laser": (
            *("laser", "earlier_laser", "previous_laser", "prior_laser", "past_laser", "laser_treatment"),
            *(
                "previous_laser_treatment",
                "prior_laser_treatment",
                "laser_history",
                "photocoagulation",
                "prp",
            ),
        ),
        "pregnant": ("pregnant", "pregnancy", "currently_pregnant"),
        "absent_eye": ("absent_eye", "missing_eye"),
    },
    wanted="an 'image' or a 'patient' column, and one more such as 'eye' or 'acuity'",
    keys=("image", "patient"),
)
