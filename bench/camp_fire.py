"""The Camp Fire's hourly PM2.5, as the imputation and federated benchmarks use it."""

import numpy as np

from bench.common import data_folder
from tocsin.models.imputation.field import Field
from tocsin.models.imputation.table import places_of, read_station_table

FOLDER = data_folder() / "fire/camp_fire_2018"


def read_field() -> Field:
    table = read_station_table(FOLDER / "pm25.csv")
    return table.field("pm25", places_of(FOLDER / "stations.csv", table.stations))


def distances_km(field: Field) -> np.ndarray:
    return np.array([[a.distance_m(b) / 1000 for b in field.places] for a in field.places])
