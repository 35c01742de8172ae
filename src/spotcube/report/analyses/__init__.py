"""The papers' analyses. Each is made from a folder of results, wherever the run gives it what it needs."""
