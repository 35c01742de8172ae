"""Where things live in our AnnData objects. X holds integer counts as a CSR matrix."""

# obs
CELL_TYPE = "celltype"
SAMPLE = "sample"
REGION = "region"

# obsm. The truth arrays have a column per entry of uns[CELL_TYPE_NAMES], because labels never become HDF5 keys.
SPATIAL = "spatial"
PROPORTIONS = "proportions_true"
RNA_PROPORTIONS = "rna_proportions_true"

# uns
CELL_TYPE_NAMES = "cell_type_names"
SPOTCUBE = "spotcube"

# The first column of a table of proportions
SPOT = "spot"
