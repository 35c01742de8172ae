"""Where things lie in a folder of results."""

FORMAT_VERSION = 1

REPORT = "report.html"
RANKING = "ranking.tsv"
METRICS = "metrics.tsv"
SCENARIOS = "scenarios.tsv"
RUNS = "runs.tsv"
TRUST = "trust.tsv"
MERGES = "merges.tsv"
WORKBOOK = "tables.xlsx"
FIGURES = "figures"
ANALYSES = "analyses"
FIDELITY = f"{ANALYSES}/fidelity.json"
RUN = "pipeline_info/run.json"
PARAMS = "pipeline_info/params.json"
VERSIONS = "pipeline_info/versions.json"


def dataset(name: str) -> str:
    return f"datasets/{name}.h5ad"


def diagnostics(dataset_name: str) -> str:
    return f"diagnostics/{dataset_name}.tsv"


def recommended(dataset_name: str, suffix: str) -> str:
    return f"recommended/{dataset_name}.{suffix}"


def result(results_folder: str, dataset_name: str, method: str, other_reference: str | None = None) -> str:
    return "/".join(filter(None, [results_folder, dataset_name, other_reference, f"{method}.tsv"]))
