"""A clock that moves only when the program sleeps."""

now_ms = 0


def time():
    return 1_600_000_000 + now_ms // 1000


def sleep_ms(length_ms):
    global now_ms
    now_ms += length_ms
