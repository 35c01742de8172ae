"""Each mode checks its inputs and says which slides and references a run is to have."""
