"""Whether a sample is worth waking the computer for: a known sign of fire, or a new pattern."""

from array import array

from .student import Student

BANK_SIZE = 64
CHANNELS_MAX = 4
WARM_UP_SAMPLES = 96
MEMORY_SAMPLES = 2000
NOVEL_SHARE = 0.01  # Of ordinary samples. A wake costs as much as five of them.
THRESHOLD_STEP = 0.25
USUAL_WEIGHT = 0.25


class _Channel:
    """Its memory is set aside at the start, while the heap is still in one piece."""

    def __init__(self, student: Student) -> None:
        self._student = student
        self._width = student.dimensions + 3
        self._window = array("f", bytes(4 * student.window))
        self._pattern = array("f", bytes(4 * self._width))
        self._bank = array("f", bytes(4 * self._width * BANK_SIZE))
        self._samples = 0
        self._mean = self._variance = 0.0

    def push(self, value: float) -> None:
        """The pattern is shape times size, then size, level and value: shape alone is blind."""
        window, pattern, first = self._window, self._pattern, not self._samples
        for i in range(len(window)):
            window[i] = value if first or i + 1 == len(window) else window[i + 1]
        self._samples = min(self._samples + 1, MEMORY_SAMPLES)
        weight, deviation = 1 / self._samples, value - self._mean
        self._mean += weight * deviation
        self._variance += weight * ((1 - weight) * deviation * deviation - self._variance)
        level = sum(window) / len(window)
        spread = (sum((x - level) ** 2 for x in window) / len(window)) ** 0.5
        for i, x in enumerate(self._student.embed([(x - level) / (spread + 1e-6) for x in window])):
            pattern[i] = x * spread
        pattern[-3], pattern[-2], pattern[-1] = spread, level, value
        for place in range(BANK_SIZE * first):
            self.remember(place)

    def remember(self, place: int) -> None:
        self._bank[place * self._width : (place + 1) * self._width] = self._pattern

    def squared_distance(self, place: int) -> float:
        bank, at, squares = self._bank, place * self._width, 0.0
        for x in self._pattern:
            gap = x - bank[at]
            squares += gap * gap
            at += 1
        return squares / (self._variance + 1e-9)


class Lookout:
    """`rises` and `limits` are by channel: how far above its usual value, and how high at all."""

    def __init__(self, student: Student, rises: dict[str, float], limits: dict[str, float]) -> None:
        self._rises = rises
        self._limits = limits
        self._usual: dict[str, float] = {}
        self._channels: dict[str, _Channel] = {}
        self._unused = [_Channel(student) for _ in range(CHANNELS_MAX)]
        self._samples = 0
        self._threshold = 0.0
        self._dice = 1

    def alarming(self, values: dict[str, float]) -> bool:
        """The rules, which need no history. The usual value follows, so haze wakes only once."""
        alarming = False
        for name, value in values.items():
            usual = self._usual.get(name, value)
            self._usual[name] = usual + USUAL_WEIGHT * (value - usual)
            if name in self._rises and value - usual > max(self._rises[name], usual / 2):
                alarming = True
            if name in self._limits and value > self._limits[name]:
                alarming = True
        return alarming

    def novel(self, values: dict[str, float]) -> bool:
        seen = []
        for name, value in values.items():
            if name not in self._channels and self._unused:
                self._channels[name] = self._unused.pop()
            if name in self._channels:
                seen.append(self._channels[name])
                seen[-1].push(value)
        if not seen:
            return False
        places = range(BANK_SIZE)
        score: float = min(sum(c.squared_distance(place) for c in seen) for place in places) ** 0.5
        self._remember()
        if self._samples <= WARM_UP_SAMPLES or not self._threshold:
            self._threshold = max(self._threshold * 0.95, score)
            return False
        # The threshold drifts to where the wanted share of samples lies above it.
        novel = score > self._threshold
        self._threshold *= 1 + THRESHOLD_STEP * (novel - NOVEL_SHARE)
        return novel

    def _remember(self) -> None:
        """A fair sample of the past: keeping the most novel patterns would store the fires."""
        self._dice = self._dice * 75 % 65537
        place = self._samples if self._samples < BANK_SIZE else self._dice % self._samples
        self._samples = min(self._samples + 1, MEMORY_SAMPLES)
        if place < BANK_SIZE:
            for channel in self._channels.values():
                channel.remember(place)
