"""Every method that finds interactions inherits this test."""

import numpy as np
import pandas as pd
import pytest

from tests.methods.contract import every_method, odd_cells, scores_on_easy_case

STRIPES = {"kind": "abundance", "pattern": "aud", "n_regions": 2, "arrangement": "stripes"}
# Giotto compares the cells that touch with the rest of their type, and among two or three types all cells touch.
TISSUES = {"giotto": {"kind": "mixed"}}
NEED_RESPONSES = ("cellcall", "nichenet", "spatalk")


def cascades(genes):
    """Each of 40 pairs has a transcription factor of its own, with 6 targets."""
    rows = [(*row[:3], target) for row in np.reshape(genes[:360], (40, 9)) for target in row[3:]]
    return pd.DataFrame(rows, columns=["ligand", "receptor", "tf", "target"])


def prior_knowledge(name, genes):
    """The tables that the method's settings name."""
    known = cascades(genes) if name in NEED_RESPONSES else None
    match name:
        case "spatalk":
            upper = known.assign(src=known["receptor"], dest=known["tf"], src_tf="NO", dest_tf="YES")
            lower = known.assign(src=known["tf"], dest=known["target"], src_tf="YES", dest_tf="NO")
            return {"pathways": pd.concat([upper, lower])}
        case "cellcall":
            # Only the genes that these tables name are ranked, and the authors' name most.
            targets = pd.concat([known, pd.DataFrame({"tf": genes[-1], "target": genes[360:-1]})])
            axes = known.drop(columns="target").drop_duplicates().add_suffix("_Symbol").assign(Pathway="hsa04530_2")
            return {"ligand_receptor_tfs": axes, "tf_targets": targets.add_suffix("_Symbol")}
        case "nichenet":
            return {
                "ligand_target_matrix": pd.crosstab(known["target"], known["ligand"])
                .reindex(genes, fill_value=0)
                .reset_index()
            }
        case "cytotalk":
            return {"coding_genes": pd.DataFrame({"gene": genes})}
    return {}


def saved(tables, folder):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {name: str(folder / f"{name}.csv") for name in tables}


@pytest.mark.parametrize("name", list(every_method("interactions")))
def test_contract(name, tmp_path, no_report):
    cells, planting = odd_cells(1000 if name in NEED_RESPONSES else 200), {"n_pairs": 40, "planted": 6, "decoys": 2}
    if name in NEED_RESPONSES:
        known = cascades(cells.var_names)
        responses = pd.concat([known.assign(target=known["tf"]), known])
        planting |= saved({"pairs": known, "responses": responses}, tmp_path)
    params = {"interactions": planting, "sccube": {"n_cells": 500, "tissue": TISSUES.get(name, STRIPES)}}
    settings = saved(prior_knowledge(name, cells.var_names), tmp_path)
    own, control = scores_on_easy_case(
        "interactions", name, "random", cells, tmp_path, deconv_args={name: settings}, **params
    )
    assert control["F1"] < 0.1
    if name != "random":
        assert own["F1"] > control["F1"]
        assert own["prc"] > 0.2
