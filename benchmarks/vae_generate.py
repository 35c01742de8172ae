"""CPU seconds and peak memory of generating cells from a trained model.

Usage: python benchmarks/vae_generate.py MODEL N_CELLS
"""

import resource
import sys
import time

from spotcube.simulate.cells import allocate
from spotcube.simulate.vae.files import load_model

if __name__ == "__main__":
    model = load_model(sys.argv[1])
    start = time.process_time()
    matrix = model.draw(allocate(model.type_counts, int(sys.argv[2])).to_dict(), seed=0).X
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    size = matrix.data.nbytes + matrix.indices.nbytes
    print("cells\tgenes\tcpu_seconds\tmatrix_gb\tpeak_gb")
    print(*matrix.shape, f"{seconds:.1f}", f"{size / 1e9:.2f}", f"{peak / 1e9:.2f}", sep="\t")
