"""The second level of the policy: dividing what may be spent among the subsystems."""

from collections.abc import Mapping

from msgspec.structs import astuple

from tocsin.power.settings import PowerSettings
from tocsin.runtime.messages import Posture, Subsystem

ALERT_URGENCY = 0.3
CRISIS_URGENCY = 0.8


def posture_for(urgency: float) -> Posture:
    if urgency > CRISIS_URGENCY:
        return Posture.CRISIS
    return Posture.ALERT if urgency > ALERT_URGENCY else Posture.MONITORING


def split(
    settings: PowerSettings, posture: Posture, total_w: float, wants_w: Mapping[Subsystem, float]
) -> dict[Subsystem, float]:
    """Floors first, even if unaffordable; the rest by shares. What one does not want is lent."""
    shares = dict(zip(Subsystem, astuple(getattr(settings.shares, posture)), strict=True))
    floors_mw = astuple(settings.floors_mw)
    budget_w = {part: mw / 1000 for part, mw in zip(Subsystem, floors_mw, strict=True)}
    left_w = max(total_w - sum(budget_w.values()), 0.0)
    lacks_w = {part: max(wants_w[part] - budget_w[part], 0.0) for part in Subsystem if shares[part]}
    whole = unserved = sum(shares.values())
    for part in sorted(lacks_w, key=lambda part: lacks_w[part] / shares[part]):
        given_w = min(left_w * shares[part] / unserved, lacks_w[part])
        budget_w[part] += given_w
        left_w -= given_w
        unserved -= shares[part]
    # Once all are served, the surplus is for work that can wait for one, such as learning.
    return {part: watts + left_w * shares[part] / whole for part, watts in budget_w.items()}
