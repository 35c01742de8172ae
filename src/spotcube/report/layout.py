"""Where things lie in a folder of results."""

FORMAT_VERSION = 1

REPORT = "report.html"
RANKING = "ranking.tsv"
METRICS = "metrics.tsv"
SCENARIOS = "scenarios.tsv"
RUNS = "runs.tsv"
FIGURES = "figures"
ANALYSES = "analyses"
FIDELITY = f"{ANALYSES}/fidelity.json"
RUN = "pipeline_info/run.json"
PARAMS = "pipeline_info/params.json"
VERSIONS = "pipeline_info/versions.json"


def dataset(name: str) -> str:
    return f"datasets/{name}.h5ad"


def result(results_folder: str, dataset_name: str, method: str) -> str:
    return f"{results_folder}/{dataset_name}/{method}.tsv"
