"""From readings to alerts: the encoder, the detector, imputation, and training."""
