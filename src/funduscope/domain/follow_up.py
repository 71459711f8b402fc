"""What can become of a referral, and of a patient."""

from typing import Literal, TypeAlias

Step: TypeAlias = Literal["sent", "booked", "attended", "missed", "outcome"]
ReferralOutcome: TypeAlias = Literal[
    "discharged", "monitored", "treated", "declined", "unreachable", "transferred", "cancelled"
]
AFTER_CONSULTATION: tuple[ReferralOutcome, ...] = ("discharged", "monitored", "treated")
"""The outcomes of a patient whom an eye doctor has seen."""
Mark: TypeAlias = Literal["moved", "deceased", "hospital_care"]
"""Why a patient is not invited to screening."""
