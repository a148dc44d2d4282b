"""The microcontroller that watches the sensors while the Pi is off, and its drivers."""
