"""The moments of a run that follow from the verdicts: people are warned, and leave."""

from collections.abc import Iterator

import numpy as np

from tocsin.agents.warning.wording import ENGLISH
from tocsin.sim.alerts import Warnings
from tocsin.sim.chronicle import Moment
from tocsin.sim.exodus import Exodus

MILESTONES = {0.5: "Half of the households are out", 0.9: "Nine in ten households are out"}


def aftermath(warnings: Warnings, exodus: Exodus | None) -> Iterator[Moment]:
    told = set()
    for time_s, warning in warnings:
        if (what := (warning.order.hazard, warning.order.action)) not in told:
            told.add(what)
            texts = warning.short_texts
            yield Moment(time_s, "warning", f"In {len(texts)} languages: {texts[ENGLISH]}")
    if exodus and len(exodus.out_s):
        for share, text in MILESTONES.items():
            if np.isfinite(out_s := np.quantile(exodus.out_s, share, method="inverted_cdf")):
                yield Moment(float(out_s), "exodus", text)
