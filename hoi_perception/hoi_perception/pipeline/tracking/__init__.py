"""Hand tracking across frames."""
