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
# A row for each cell that is in a simulated spot
SPOT_CELLS = "spot_cells"
# The shares that synthspot drew each region from, as regions by CELL_TYPE_NAMES
REGION_PRIORS = "region_priors"
SPOTCUBE = "spotcube"

# The first column of a table of proportions
SPOT = "spot"
