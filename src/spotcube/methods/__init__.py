"""The methods that are compared, one folder per task."""
