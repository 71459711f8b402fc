"""When a patient whose referral has ended is due for screening again."""

import datetime

from funduscope.referral.policy import Policy


def recall_after_referral(ended: datetime.date, policy: Policy) -> datetime.date:
    """Unless the eye doctor names a day, after the policy's shortest routine interval."""
    routine = [rule.days for rule in policy.rules if rule.decision == "routine"]
    return ended + datetime.timedelta(min([policy.treated_stable.days, *routine]))
