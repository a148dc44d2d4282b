"""Gauges that the kernel has drivers for."""

from pathlib import Path

from tocsin.power.gauge import Gauge, GaugeReading
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.settings import Positive, Section
from tocsin.runtime.sysfs import find_device, read_number, read_word


class PowerSupplySettings(Section, frozen=True):
    battery: str | None = None  # A folder's name; by default the first of type Battery.
    panel: str | None = None
    sysfs: Path = Path("/sys")


class PowerSupplyGauge(Gauge):
    """The power_supply class, in which any attribute may be absent."""

    settings: PowerSupplySettings

    def read(self) -> GaugeReading:
        settings = self.settings
        folder = settings.sysfs / "class/power_supply"
        batteries = (p for p in sorted(folder.glob("*")) if read_word(p / "type") == "Battery")
        battery = folder / settings.battery if settings.battery else next(batteries, None)
        if battery is None or not battery.exists() or read_word(battery / "present") == "0":
            raise DeviceError(f"no battery in {folder}; check that its driver is loaded")
        watts = _watts(battery)
        sign = {"Charging": 1, "Discharging": -1}.get(read_word(battery / "status"))
        reading = GaugeReading(
            voltage_v=read_number(battery / "voltage_now", 1e-6),
            # Drivers disagree on the sign of the current, but not on the status.
            battery_w=sign * abs(watts) if sign and watts else watts,
            solar_w=_watts(folder / settings.panel) if settings.panel else None,
            charge=_charge(battery),
            temperature_c=read_number(battery / "temp", 0.1),
        )
        if reading.charge is None and reading.voltage_v is None:
            raise DeviceError(f"{battery} gives neither a charge nor a voltage")
        return reading


def _watts(supply: Path) -> float | None:
    volts, amps = (read_number(supply / name, 1e-6) for name in ("voltage_now", "current_now"))
    return read_number(supply / "power_now", 1e-6) if not volts or amps is None else volts * amps


def _charge(battery: Path) -> float | None:
    for kind in ("energy", "charge"):
        now, full = (read_number(battery / f"{kind}_{when}") for when in ("now", "full"))
        if now is not None and full:
            return min(now / full, 1.0)
    return read_number(battery / "capacity", 0.01)


class InaSettings(Section, frozen=True):
    battery: str = "ina226"  # The chip's name or address. Current into the battery is positive.
    panel: str | None = None  # A second chip, between the charger and all that it feeds.
    shunt_ohm: Positive | None = None  # If it is not the one that the driver assumes.
    reversed: bool = False
    sysfs: Path = Path("/sys")


class InaGauge(Gauge):
    """An INA219 or INA226, through the kernel's ina2xx driver."""

    settings: InaSettings

    def read(self) -> GaugeReading:
        settings = self.settings
        volts, amps = self._measure(settings.battery)
        solar_w = None
        if settings.panel:
            panel_v, panel_a = self._measure(settings.panel)
            solar_w = abs(panel_v * panel_a)
        return GaugeReading(volts, volts * (-amps if settings.reversed else amps), solar_w)

    def _measure(self, name: str) -> tuple[float, float]:
        chip = find_device(self.settings.sysfs / "class/hwmon", name)
        volts, amps = (read_number(chip / file, 1e-3) for file in ("in1_input", "curr1_input"))
        if volts is None or amps is None:
            raise DeviceError(f"{name} does not answer; check its wiring")
        assumed_ohm = read_number(chip / "shunt_resistor", 1e-6)
        if self.settings.shunt_ohm and assumed_ohm:
            amps *= assumed_ohm / self.settings.shunt_ohm
        return volts, amps
