"""Your own sensor: a file that holds thousandths of a degree, as Linux's thermal drivers write."""

from pathlib import Path

from tocsin.runtime import Section
from tocsin.runtime.messages import Channel
from tocsin.runtime.sensors import Sensor


class ThermometerSettings(Section, frozen=True):
    file: Path


class Thermometer(Sensor):
    settings: ThermometerSettings
    channels = (Channel("temperature", quantity="temperature"),)

    def read(self) -> dict[str, float]:
        return {"temperature": int(self.settings.file.read_text()) / 1000}
