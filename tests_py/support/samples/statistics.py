"""Samples of the scans, order statistics, searches and special functions.

Where PyTorch has no kernel for half types, a sample converts to float64.
"""

STATISTICS = """
    T.cumprod(signal, 2); x.clone().cumprod_(0); ints.cumprod(1); scalar.cumprod(0)
    T.cummax(signal, 2); image.cummin(2); mask.cummax(1); scalar.cummin(0); empty.cummax(0)
    T.logcumsumexp(signal, 2); image.logcumsumexp(2); scalar.logcumsumexp(0)
    T.aminmax(x); cube.aminmax(dim=1, keepdim=True); T.count_nonzero(ints); mask.count_nonzero(1)
    T.nansum(x.masked_fill(mask, T.nan), 1); x.double().masked_fill(mask, T.nan).nanmean(1, True)
    T.trace(x); T.var_mean(x, False); T.var_mean(cube, (0, 2)); T.std_mean(x, 1, keepdim=True)
    T.dist(x, row); x.dist(y, 3); T.renorm(x, 2, 1, 1.5); cube.clone().renorm_(3, 0, 1)
    T.cov(x); row.cov(correction=0); T.corrcoef(signal[0]); x.double().norm('nuc')
    x.double().cov(fweights=counts[0], aweights=positive[0].double())

    T.msort(ints); T.kthvalue(ints, 2); x.double().kthvalue(1, 0).values.sum(); T.mode(counts)
    T.median(x); signal.median(2); T.median(ints, 0, True); x.masked_fill(mask, T.nan).nanmedian()
    T.nanmedian(x.masked_fill(mask, T.nan), 1); mask.mode(1).values
    T.quantile(x.double(), 0.3); x.double().quantile(T.full_like(scalar.double(), 0.6), 1, True)
    T.quantile(ints.double(), unit[0].double(), 1)
    ints.double().quantile(0.5, interpolation='lower')
    T.nanquantile(x.double().masked_fill(mask, T.nan), 0.4, 1, interpolation='midpoint')

    T.searchsorted(counts[0], ints)
    T.searchsorted(index, counts, right=True, sorter=index.argsort())
    T.bucketize(x, row.sort().values, out_int32=True); T.bucketize(2, counts[0], right=True)
    T.isin(ints, counts); T.isin(counts, 3, invert=True); T.unique(counts, True, True, True)
    mask.unique(); index.repeat(2, 1).unique(dim=0, return_inverse=True, return_counts=True)
    T.unique_consecutive(counts, True, True); repeats.expand(2, 3).unique_consecutive(dim=1)
    T.bincount(repeats, minlength=3); repeats.bincount(row.detach()); ints.float().histc(4, -5, 9)
    T.histogram(ints.double(), 3, density=True); ints.double().histogram(counts[0].double() * 4)
    T.histogramdd(ints.double().t(), [2, 3], weight=row.detach().double()).hist

    T.diff(signal, 2); x.diff(dim=0, prepend=y, append=y); mask.diff()
    T.gradient(x, spacing=[2, 3])
    T.gradient(signal, dim=2, edge_order=2); T.gradient(x, spacing=[positive[0].cumsum(0)], dim=1)
    T.trapezoid(x, dx=2); T.trapz(x, row); T.cumulative_trapezoid(x, y, dim=0)
    T.cumulative_trapezoid(signal)

    T.asinh(x); x.arcsinh(); T.acosh(positive + 1); (positive + 1).arccosh(); T.atanh(unit)
    unit.arctanh(); T.exp2(x); T.logaddexp(x, row); T.logaddexp2(x, y); T.xlogy(x, positive)
    x.clone().xlogy_(3); T.logit(unit); unit.logit(0.3); T.sinc(x); T.sinc(x / 100); T.deg2rad(x)
    T.rad2deg(x); T.float_power(positive, x); ints.float_power(2); T.positive(x); T.fmax(x, row)
    T.fmin(x.masked_fill(mask, T.nan), y); T.gcd(ints, counts); T.lcm(ints, counts)
    T.heaviside(ints, counts); T.copysign(x, y); x.copysign(-1); T.signbit(x); T.isposinf(ints / 0)
    T.isneginf(ints / 0); x.masked_fill(mask, T.nan).nan_to_num(2); (ints / 0).nan_to_num(1, 2, 3)
    T.nextafter(ints.float(), counts.float()); T.ldexp(x, y); x.ldexp(index); T.frexp(x)

    T.lgamma(positive); T.digamma(positive); T.polygamma(2, positive)
    positive.clone().polygamma_(3)
    T.mvlgamma(positive + 1, 3); T.i0(x); T.igamma(counts.double(), positive.double() + 1)
    T.igammac(counts.double(), positive.double() + 1); T.special.zeta(2.5, positive.double() + 1)
    T.special.entr(positive); T.special.xlog1py(x, positive); T.special.erfcx(x.double())
    T.special.ndtr(x); T.special.log_ndtr(x.double() * 3); T.special.ndtri(unit.double())
    T.special.i0e(x); T.special.i1(x); T.special.i1e(x * 20)
    T.special.modified_bessel_i0(counts.double()); T.special.modified_bessel_i1(counts.double())
    T.special.modified_bessel_k0(counts.double()); T.special.modified_bessel_k1(counts.double())
    T.special.scaled_modified_bessel_k0(counts.double())
    T.special.spherical_bessel_j0(ints.double()); T.special.laguerre_polynomial_l(ints.double(), 3)
    T.special.chebyshev_polynomial_v(ints.double() / 12, 70)
    T.special.shifted_chebyshev_polynomial_u(ints.double(), index)
    T.special.hermite_polynomial_h(ints.double(), counts)
    T.special.legendre_polynomial_p(ints.double(), counts)

    T.hann_window(5, dtype=T.float64, device=ints.device)
    T.hamming_window(4, False, 0.6, 0.3, dtype=T.float64, device=ints.device)
    T.blackman_window(5, dtype=T.float64, device=ints.device)
    T.bartlett_window(4, False, dtype=T.float64, device=ints.device)
    T.kaiser_window(5, True, 3, dtype=T.float64, device=ints.device)
    T.signal.windows.nuttall(5, dtype=T.float64, device=ints.device)
    T.signal.windows.exponential(4, center=1, sym=False, dtype=T.float64, device=ints.device)
"""
