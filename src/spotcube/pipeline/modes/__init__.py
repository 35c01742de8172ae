"""Where a run's slides come from. Each mode is a file, with its params and its MODE."""
