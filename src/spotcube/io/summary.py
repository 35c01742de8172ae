"""What an input holds, shown before the work starts and again in the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from spotcube.errors import listing
from spotcube.io import slots
from spotcube.io.matrices import row_totals
from spotcube.io.notes import count_of, notes


def summarise(data: AnnData, role: str) -> dict[str, Any]:
    """Plain values, ready for JSON. The rows of a `slide` are spots, and those of any other role are cells."""
    totals = row_totals(sparse.csr_matrix(data.X))
    labels = data.obs[slots.CELL_TYPE].dropna().astype(str) if slots.CELL_TYPE in data.obs else None
    sizes = {} if labels is None else labels.value_counts().to_dict()
    shared = data.uns.get(slots.SPOTCUBE, {}).get("shared_genes")
    return {
        "role": role,
        "unit": "spot" if role == "slide" else "cell",
        "n_obs": data.n_obs,
        "n_genes": data.n_vars,
        "n_shared_genes": None if shared is None else int(shared),
        "cells_per_type": {name: int(sizes[name]) for name in sorted(sizes)},
        "median_depth": float(np.median(totals)) if data.n_obs else 0.0,
        "n_empty": int((totals == 0).sum()),
        "has_truth": slots.PROPORTIONS in data.obsm,
        "has_coordinates": slots.SPATIAL in data.obsm,
        "notes": notes(data),
    }


def format_summary(summary: Mapping[str, Any]) -> str:
    unit, sizes = summary["unit"], summary["cells_per_type"]
    facts = [
        f"{count_of(summary['n_obs'], unit)} by {count_of(summary['n_genes'], 'gene')}",
        f"median depth {summary['median_depth']:,.0f}",
    ]
    if summary["n_empty"]:
        facts.append(count_of(summary["n_empty"], f"empty {unit}"))
    if summary["has_coordinates"]:
        facts.append("with coordinates")
    if summary["has_truth"] or unit == "spot":
        facts.append("with truth" if summary["has_truth"] else "no truth")
    lines = [f"{summary['role']}: {', '.join(facts)}"]
    if sizes:
        lines.append(f"{count_of(len(sizes), 'type')}: {listing((f'{name} ({n:,})' for name, n in sizes.items()), 30)}")
    return "\n  ".join([*lines, *summary["notes"]])
