"""`python -m tocsin.models.training FOLDER` trains on generated signals."""

import sys
from pathlib import Path

from tocsin.models.training.train import train

print(train(Path(sys.argv[1])).scores)
