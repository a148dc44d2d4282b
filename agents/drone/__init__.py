"""The drone companion: airspace, routes, forecasts of restrictions, and flying."""
