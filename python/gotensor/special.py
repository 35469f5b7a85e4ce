"""Special functions."""

from typing import TYPE_CHECKING

from gotensor import _C

if TYPE_CHECKING:
    from gotensor._stubs.special import *  # noqa: F403

globals().update({name: f for name, f in vars(_C._special).items() if not name.startswith("_")})

# These are top-level functions too, some under another name.
digamma = psi = _C.digamma
erf = _C.erf
erfc = _C.erfc
erfinv = _C.erfinv
exp2 = _C.exp2
expit = _C.sigmoid
expm1 = _C.expm1
gammainc = _C.igamma
gammaincc = _C.igammac
gammaln = _C.lgamma
i0 = _C.i0
log1p = _C.log1p
log_softmax = _C.log_softmax
logit = _C.logit
logsumexp = _C.logsumexp
multigammaln = _C.mvlgamma
polygamma = _C.polygamma
round = _C.round
sinc = _C.sinc
softmax = _C.softmax
xlogy = _C.xlogy
