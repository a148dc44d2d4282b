"""The coordinators' own logic, given exact counts and a mesh that loses nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tocsin.agents.warning.coordinator import FOLLOW_UP_S, TURN_MIN, allot, turnout_of
from tocsin.agents.warning.response import Response
from tocsin.models.encoder import load_encoder


class Coordinators:
    def __init__(
        self, language_of: NDArray[np.str_], channels: Sequence[str], road_cars_per_h: float
    ) -> None:
        self.responses: dict[str, Response] = {}
        self._speakers = {str(code): language_of == code for code in np.unique(language_of)}
        self._channels, self._road_cars_per_h = channels, road_cars_per_h

    def remind(self, now_s: float, left_s: NDArray[np.float64]) -> dict[str, str]:
        """Channels by language. Call it at least on each minute; time 0 begins a new run."""
        if now_s == 0:
            for language, speakers in self._speakers.items():
                past = self.responses[language].runs if language in self.responses else []
                self.responses[language] = Response(
                    int(speakers.sum()), past, load_encoder().student()
                )
        if not 0 < now_s < FOLLOW_UP_S or now_s % 60:
            return {}
        leaving = (now_s - 60 <= left_s) & (left_s < now_s)
        for language, response in self.responses.items():
            response.count_minute(float((leaving & self._speakers[language]).sum()))
        if now_s % (60 * TURN_MIN):
            return {}
        turnouts = [turnout_of(r, code, self._channels) for code, r in self.responses.items()]
        given = allot(turnouts, self._road_cars_per_h)
        for language, channel in given.items():
            self.responses[language].note_reminder(channel)
        return given
