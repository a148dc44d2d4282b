"""Living within a battery: estimates, budgets, inference modes and the pace of sampling."""
