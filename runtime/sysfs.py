"""Finding and reading devices in Linux's sysfs."""

from pathlib import Path

from tocsin.runtime.errors import DeviceError


def read_number(path: Path, scale: float = 1.0) -> float | None:
    """None for an attribute that is absent, or that its driver cannot give now."""
    try:
        return float(path.read_text()) * scale
    except OSError, ValueError:
        return None


def read_word(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def find_device(folder: Path, wanted: str) -> Path:
    """By driver name or bus address, as in `bme280` or `1-0076`. Folder numbers change at boot."""
    labels = {
        device: (read_word(device / "name"), _address(device))
        for device in sorted(folder.glob("*/"))
    }
    found = [device for device, names in labels.items() if wanted in (*names, device.name)]
    if len(found) == 1:
        return found[0]
    seen = ", ".join(" at ".join(filter(None, labels[device])) for device in found or labels)
    if found:
        raise DeviceError(f"'{wanted}' fits several devices ({seen}); name one by its address")
    fix = "check its wiring, and that the kernel is told of it (the install script does that)"
    raise DeviceError(f"no '{wanted}' in {folder}, which has {seen or 'nothing'}; {fix}")


def _address(device: Path) -> str:
    """A device's folder lies below that of its place on the bus."""
    above = reversed(device.resolve().parent.parts)
    return next((part for part in above if part[0].isdigit() and "-" in part), "")
