"""What the services work with."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from funduscope.clinic.pictures import Pictures
from funduscope.clinic.store.database import Database
from funduscope.clinic.store.outbox import Kind
from funduscope.clinic.store.photos import Origin
from funduscope.clinic.trials import Trials
from funduscope.inference.card import Card
from funduscope.referral.policy import Policy
from funduscope.reports.settings import ClinicDetails
from funduscope.screening.identity import Identifier
from funduscope.screening.pool import Pool


@dataclass
class Clinic:
    database: Database
    policy: Policy
    pool: Pool
    card: Card
    """Of the model that the pool runs."""
    identifier: Identifier = field(default_factory=Identifier)
    details: ClinicDetails = field(default_factory=ClinicDetails)
    second_look: float = 0.1
    """The share of routine exams that go on the review list."""
    blind: float = 0.1
    """The share of all exams that are drawn for blind grading."""
    origin: Origin = field(default_factory=Origin)
    """The site and camera of photos that come with none."""
    destinations: Mapping[Kind, str] = field(default_factory=dict)
    """The addresses to which signed reports go."""
    today: Callable[[], datetime.date] = datetime.date.today
    fitted_to: frozenset[bytes] = frozenset()
    """The `photo_key` of each photo that the model was trained or calibrated on."""
    trials: Trials = field(default_factory=Trials)
    pictures: Pictures = field(init=False)

    def __post_init__(self) -> None:
        self.pictures = Pictures(self.database, self.pool, has_maps=bool(self.card.maps))
