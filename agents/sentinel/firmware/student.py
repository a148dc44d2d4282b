"""The int8 student. Its sums are small integers, which MicroPython keeps off the heap."""

import struct
from array import array

MAGIC = b"TSN1"  # The digit is the format's version.
LAYER_HEAD = "<HHf"  # Inputs, outputs and scale. Then a float for each output, and the weights.
ACTIVATION_MAX = 4095  # Times 127 and 2,048 inputs, a sum still fits in 31 bits.


class Student:
    def __init__(self, packed: bytes) -> None:
        if packed[:4] != MAGIC:
            raise ValueError("student.bin is not of this version")
        self._layers = []
        at = 4
        while at < len(packed):
            inputs, outputs, scale = struct.unpack_from(LAYER_HEAD, packed, at)
            at += struct.calcsize(LAYER_HEAD)
            biases = array("f", packed[at : at + 4 * outputs])
            at += 4 * outputs
            weights = array("b", packed[at : at + inputs * outputs])
            at += inputs * outputs
            if len(weights) != inputs * outputs:
                raise ValueError("student.bin is cut short")
            self._layers.append((inputs, scale, biases, weights))
        self.window: int = self._layers[0][0]
        self.dimensions = len(self._layers[-1][2])
        # Set aside now: later the heap is in pieces too small for them.
        widest = max(self.window, *[len(layer[2]) for layer in self._layers])
        self._values = array("f", bytes(4 * widest))
        self._levels = array("h", bytes(2 * widest))
        self._places = array("h", bytes(2 * widest))

    def embed(self, window: list[float]) -> list[float]:
        """A unit vector for the shape of a standardised window."""
        values, levels, places = self._values, self._levels, self._places
        for i, value in enumerate(window):
            values[i] = value
        for number, (inputs, scale, biases, weights) in enumerate(self._layers):
            step = (max(abs(values[i]) for i in range(inputs)) or 1.0) / ACTIVATION_MAX
            active = 0
            for i in range(inputs):
                if values[i] > 0 or not number:  # The ReLU, which also saves half the sums.
                    places[active], levels[active] = i, round(values[i] / step)
                    active += 1
            for output in range(len(biases)):
                total, row = 0, output * inputs
                for i in range(active):
                    total += weights[row + places[i]] * levels[i]
                values[output] = biases[output] + total * step * scale
        length = sum(values[i] ** 2 for i in range(self.dimensions)) ** 0.5 or 1.0
        return [values[i] / length for i in range(self.dimensions)]
