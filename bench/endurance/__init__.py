"""What only long runs and real processes can show. `bench.faults` publishes it."""
