"""Bosch's BME280: turning its raw registers into readings, by the datasheet's formulas."""

import struct


def readings(low: bytes, high: bytes, raw: bytes) -> dict[str, float]:
    """From the calibration at 0x88 (26 bytes) and 0xE1 (7), and the data at 0xF7 (8)."""
    t1, t2, t3, p1, p2, p3, p4, p5, p6, p7, p8, p9, _, h1 = struct.unpack("<HhhHhhhhhhhhBB", low)
    h2, h3, h4_high, h45_low, h5_high, h6 = struct.unpack("<hBbBbb", high)
    h4, h5 = h4_high * 16 + (h45_low & 15), h5_high * 16 + (h45_low >> 4)
    raw_p, raw_t = (int.from_bytes(raw[at : at + 3], "big") >> 4 for at in (0, 3))
    if raw_t == 0x80000 or not p1:  # It has not measured.
        return {}

    fine = (raw_t / 16384 - t1 / 1024) * t2 + (raw_t / 131072 - t1 / 8192) ** 2 * t3
    x = fine / 2 - 64000
    offset = (x * x * p6 / 32768 + x * p5 * 2) / 4 + p4 * 65536
    gain = (1 + (p3 * x * x / 524288 + p2 * x) / 524288 / 32768) * p1
    pa = (1048576 - raw_p - offset / 4096) * 6250 / gain
    pa += (p9 * pa * pa / 2147483648 + pa * p8 / 32768 + p7) / 16
    x = fine - 76800
    wet = int.from_bytes(raw[6:8], "big") - (h4 * 64 + h5 / 16384 * x)
    wet *= h2 / 65536 * (1 + h6 / 67108864 * x * (1 + h3 / 67108864 * x))
    wet *= 1 - h1 * wet / 524288
    return {"temperature": fine / 5120, "pressure": pa / 100, "humidity": min(max(wet, 0), 100)}
