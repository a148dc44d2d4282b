"""MicroPython. It imports nothing of Tocsin, and all but `board` runs on CPython too."""
