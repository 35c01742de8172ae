"""The patterns' full and short names."""

from spotcube.errors import suggest

# The first nine are the paper's silver standards 1 to 9.
SHORT_NAMES = {
    "artificial_uniform_distinct": "aud",
    "artificial_diverse_distinct": "add",
    "artificial_uniform_overlap": "auo",
    "artificial_diverse_overlap": "ado",
    "artificial_dominant_celltype_diverse": "adcd",
    "artificial_partially_dominant_celltype_diverse": "apdcd",
    "artificial_dominant_rare_celltype_diverse": "adrcd",
    "artificial_regional_rare_celltype_diverse": "arrcd",
    "artificial_missing_celltypes_visium": "arm",
    "real": "real",
    "real_missing_celltypes_visium": "rm",
    "artificial_diverse_distinct_missing_celltype_sc": "addm",
    "artificial_diverse_overlap_missing_celltype_sc": "adom",
    "prior_from_data": "prior",
    "real_top1": "rt1",
    "real_top1_uniform": "rt1u",
    "real_top2_overlap": "rt2o",
    "real_top2_overlap_uniform": "rt2ou",
}
PATTERNS = list(SHORT_NAMES)
SILVER_PATTERNS = PATTERNS[:9]


def full_name(name: str) -> str:
    """Raises ValueError, so that it can serve as a validator of options."""
    for full, short in SHORT_NAMES.items():
        if name.lower() in (full, short):
            return full
    raise ValueError(f"there is no pattern '{name}'. {suggest(name, [*SHORT_NAMES.values(), *PATTERNS])}")


def uses_real_regions(pattern: str) -> bool:
    return pattern.startswith("real")
