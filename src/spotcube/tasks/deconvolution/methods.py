"""Apart from the task's other parts, so that running one method imports none of those."""

from spotcube.methods.deconvolution import _contract, _conversion
from spotcube.methods.registry import Conversion, MethodSet

METHODS = MethodSet(
    "deconvolution",
    _contract,
    defaults=("adaptive", "nnls", "rctd", "music", "dirichlet"),
    default_share="score",
    conversions=(Conversion(_conversion.SUFFIX, _conversion, "rna", "shares of RNA"),),
)
