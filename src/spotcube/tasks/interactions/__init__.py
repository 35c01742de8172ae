"""Which cell types signal to which, and through which ligand and receptor."""
