"""Methods that find which cell types signal to which, and through what."""
