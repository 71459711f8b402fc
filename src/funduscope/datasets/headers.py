"""What the columns of a table may be called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from funduscope.domain.scales import OTHER_FINDINGS


@dataclass(frozen=True)
class Vocabulary:
    """The columns of one kind of table."""

    headers: Mapping[str, Sequence[str]]
    """Our name for each column, and the headers that mean it: in lower case with underscores, best first."""
    wanted: str
    """Ends the sentence "FILE has no header row with"."""
    keys: Sequence[str] = ("image",)
    """A header row has one of these columns, and one more."""

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(name for names in self.headers.values() for name in names)


IMAGE = (
    *("image", "image_path", "img_path", "path", "filepath", "file_path", "filename", "file_name", "file"),
    *("image_name", "image_file", "photo", "img", "left_fundus", "id_code", "image_id", "image_no", "id"),
)
GRADE = (
    *("grade", "diagnosis", "level", "label", "class", "dr", "dr_grade", "dr_level", "retinopathy"),
    *("retinopathy_grade", "adjudicated_dr_grade", "icdr"),
)
EDEMA = ("edema", "oedema", "edema_risk", "risk_of_macular_edema", "risk_of_macular_oedema")
REFERABLE = ("referable", "referable_dr", "rdr", "refer")
PATIENT = ("patient", "patient_id", "subject", "subject_id")
EYE = ("eye", "laterality", "side")

LABEL_VOCABULARY = Vocabulary(
    {
        "image": IMAGE,
        "grade": GRADE,
        "grade_range": ("grade_range",),
        "edema": EDEMA,
        "edema_range": ("edema_range", "oedema_range"),
        "referable": REFERABLE,
        "patient": PATIENT,
        "eye": EYE,
        "date": ("date", "exam_date", "visit_date"),
        "split": ("split", "subset", "partition"),
        **{finding: (finding,) for finding in OTHER_FINDINGS},
        "macular_degeneration": ("macular_degeneration", "amd", "armd"),
        "membrane": ("membrane", "epiretinal_membrane", "erm"),
        "laser": ("laser", "laser_scars"),
        # Public sets whose tables have none of the above.
        "left_diagnostic_keywords": ("left_diagnostic_keywords",),
        "left_eye_dr_level": ("left_eye_dr_level",),
        "x_coordinate": ("x_coordinate",),
    },
    wanted="an 'image' column and a 'grade' column",
)
