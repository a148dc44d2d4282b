"""Many runs of one scenario, and what they say together: `tocsin sweep`."""
