"""The calls that the sweep times: each operator that computes something, on about a million elements.

The schema gives the pointwise operators, and the table below the rest. `T` is the library, `F` its
nn.functional, `L` its linalg and `S` its special.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SCHEMA = Path(__file__).resolve().parents[1] / "engine/ops/schema"

# The code that makes each operand. draw gives normal values, or small integers, in the call's dtype,
# between gives uniform ones, and below gives indices.
OPERANDS = {
    **dict.fromkeys(("a", "b", "c"), "draw(1003, 1051)"),
    **dict.fromkeys(("p", "q", "r"), "between(0.05, 0.95, 1003, 1051)"),
    **dict.fromkeys(("v", "w"), "draw(1000003)"),
    **dict.fromkeys(("m", "n"), "draw(384, 384)"),
    **dict.fromkeys(("matrices", "others"), "draw(48, 100, 100)"),
    **dict.fromkeys(("row", "bias"), "draw(1051)"),
    **dict.fromkeys(("queries", "keys", "values"), "draw(4, 8, 250, 64)"),
    **dict.fromkeys(("scale", "shift"), "draw(48)"),
    "above_one": "between(1.05, 9, 1003, 1051)",
    "near_one": "between(0.99, 1.01, 1003, 1051)",
    "positive": "between(1, 7, 1003, 1051)",
    "column": "draw(1003, 1)",
    "short": "draw(1003)",
    "tall": "draw(1051, 200)",
    "few": "draw(4, 1051)",
    "points": "draw(700, 48)",
    "triples": "draw(333337, 3)",
    "short_rows": "draw(60000, 17)",
    "tiny_images": "draw(1300, 48, 4, 4)",
    "small": "draw(32, 33)",
    # Close eigenvalues have gradients that float32 can't tell apart.
    "separated": "(lambda x: (x + x.mT) / 99 + T.arange(384.0).diag())(draw(384, 384))",
    "definite": "(lambda x: x @ x.mT / 384 + T.eye(384))(draw(384, 384))",
    "lower": "draw(384, 384).tril() / 384 + T.eye(384)",
    "images": "draw(8, 48, 54, 54)",
    "channels_last": "draw(8, 48, 54, 54).contiguous(memory_format=T.channels_last)",
    "photos": "between(0, 255, 2, 3, 375, 500)",
    "signals": "draw(16, 48, 1400)",
    "volumes": "draw(2, 48, 22, 22, 22)",
    "filters_1d": "draw(48, 48, 3)",
    "filters": "draw(48, 48, 3, 3)",
    "filters_3d": "draw(8, 48, 3, 3, 3)",
    "mixers": "draw(96, 48, 1, 1)",
    "depthwise": "draw(48, 1, 3, 3)",
    "wide_depthwise": "draw(48, 1, 7, 7)",
    "bilinear_weight": "draw(16, 48, 48)",
    "patches": "draw(8, 144, 900)",
    "grid": "between(-1.1, 1.1, 8, 54, 54, 2)",
    "transforms": "draw(8, 2, 3)",
    "log_probabilities": "draw(200, 32, 150).log_softmax(2)",
    "mean": "T.zeros(48)",
    "variance": "T.ones(48)",
    "window": "T.hann_window(400)",
    "spectra": "T.randn(201, 5000, dtype=T.complex64)",
    "mask": "below(2, 1003, 1051) > 0",
    "signs": "below(2, 1003, 1051) * 2.0 - 1",
    "places": "below(1051, 1003, 1051)",
    "ranks": "T.rand(1003, 1051, dtype=T.float64).argsort(1)",
    "rows": "below(1003, 1003)",
    "shuffled": "T.randperm(1003)",
    "labels": "below(1051, 1003)",
    "transcripts": "below(149, 32, 30) + 1",
    "flat_places": "T.randperm(1000003)",
    "counts": "below(3, 1000003)",
    "ids": "below(1051, 64, 80)",
    "many_ids": "below(50000, 1000003)",
    "runs": "below(50000, 1000003).sort().values",
    "edges": "T.linspace(-3, 3, 1001)",
    "lengths": "T.full((59,), 17)",
    "pooled": "F.max_pool2d(T.randn(8, 48, 108, 108), 2, return_indices=True)[1]",
    "sparse": "(T.randn(1003, 1051) * (T.rand(1003, 1051) < 0.02)).to_sparse()",
    "compressed": "(T.randn(1003, 1051) * (T.rand(1003, 1051) < 0.02)).to_sparse_csr()",
    "tiny_matrices": "draw(5000, 3, 3) / 2 + 4 * T.eye(3)",
    "small_matrices": "draw(200, 24, 24) + 12 * T.eye(24)",
}

# A line has dtypes, and then calls. With "?" the results are not compared: they are not unique.
TABLE = """
float32 float64 bfloat16 float16 int64 int32 uint8: a + b; a * b; a * 3; a + row; a * column; a < b
float32 float64 bfloat16 int64: T.where(mask, a, b); a.masked_fill(mask, 1); a.clamp(-1, 1)
float32 int64: a.t() + b.t().contiguous(); a[:, ::2] * b[:, ::2]; T.rsub(a, b); a.square(); a ** 3
float32 bfloat16 float16: a / b; a.exp(); a.sigmoid(); a.tanh(); p.rsqrt(); F.gelu(a); F.silu(a)
int64 int32 uint8: a // positive; a // 3; a % 3; T.div(a, positive, rounding_mode="trunc"); a.float()
bool: a & b; ~a; a.any(1); a.all(); a.sum(); a.float(); a.nonzero(); T.count_nonzero(a)
float32: a.double(); a.half(); a.bfloat16(); a.long(); a.bool(); p ** 1.7; 2 ** a; T.float_power(p, q)
float32: F.gelu(a, approximate="tanh"); F.mish(a); F.logsigmoid(a); F.selu(a); F.celu(a); F.relu6(a)
float32: F.threshold(a, 0.1, 2.0); F.prelu(images, scale); F.glu(images, 1); F.rrelu(a); F.softsign(a)
float32: T.logit(p); T.nan_to_num(a); T.nextafter(a, b); T.frexp(a); T.isclose(a, b); T.isreal(a)
float32: T.allclose(a, a); T.equal(a, a); T.mvlgamma(above_one, 2); T.polygamma(1, p); T.round(a, decimals=2)
complex64: a + b; a * b; a / b; a.abs(); a.exp(); a.angle(); T.conj_physical(a); a.conj().resolve_conj(); m @ n
float32: T.complex(a, b); T.polar(p, a)
complex64 complex128: a.sqrt(); a.log(); a.tanh(); a.asin(); a ** b; T.where(mask, a, b); T.addcmul(a, b, c)
float64: a.erfc(); p.erfinv(); a.lgamma(); a.digamma(); a.i0(); S.modified_bessel_k0(p); S.zeta(above_one, positive)
bfloat16 float16 int32 int8: a.relu(); -a; T.maximum(a, b); a.clone().clamp_(0, 1); a.long()
int32 int8: a >> positive; T.logical_and(a, b); T.gcd(a, b)
float32: p ** -2; a.cfloat(); T.polygamma(2, a); S.legendre_polynomial_p(p, 30); T.igamma(positive * 99, above_one * 99)

float32 float64 bfloat16 int64: a.sum(); a.sum(0); a.sum(1); a.amax(1); a.argmax(1); a.cumsum(1)
float32 bfloat16: a.mean(1); a.var(1); a.norm(); a.softmax(1); a.log_softmax(1)
float32: a.mean(); images.mean((2, 3)); images.sum((0, 2, 3)); triples.sum(1); triples.sum(0); a.softmax(0)
float32: near_one.prod(); near_one.prod(0); near_one.prod(1); a.amin(0); a.max(); a.max(1); a.min(0)
float32: a.argmin(0); a.argmax(); T.aminmax(a); a.logsumexp(1); a.nansum(1); a.nanmean(1); a.trace()
float32: a.var(); a.std(0); T.var_mean(a, 1); T.std_mean(a, 0); a.norm(dim=1); a.norm(dim=0); a.norm(1)
float32: a.norm(3, 1); L.vector_norm(a, T.inf); L.matrix_norm(a); L.norm(v); T.dist(a, b); F.normalize(a)
float32: T.renorm(a, 2, 0, 1); T.cov(points); T.corrcoef(points); T.count_nonzero(a, 1); a.sum_to_size(1, 1051)
float32: v.cumsum(0); a.cumsum(0); near_one.cumprod(1); a.cummax(1); a.cummin(0); a.logcumsumexp(1)
int32 uint8: a.amax(0); a.amax(1); a.sum(1); T.aminmax(a); a.cumsum(0); v.sort(stable=True); a.topk(3, 0)
float32 bfloat16: a.nansum(0); images.sum(3); volumes.amax(4); signals.cumsum(0); triples.cumsum(1)
float32 bfloat16: a.scatter_add(0, places % 1003, b); tall.index_add(0, ids[0], tall[:80]); triples[many_ids]
float32 bfloat16: F.embedding_bag(ids, tall, mode="sum"); F.embedding_bag(ids, tall, mode="max")
float32: a.diff(); T.gradient(a); T.trapezoid(a); T.cumulative_trapezoid(a)

float32 int64: a.sort(stable=True); v.sort(stable=True); a.argsort(stable=True)
float32: a.topk(10); v.topk(1000); T.msort(a); a.kthvalue(100); a.median(); a.median(1); a.nanmedian(1)
float32: a.quantile(0.3, 1); a.nanquantile(0.3, 1); T.searchsorted(edges, a); T.bucketize(a, edges)
float32: T.histc(a, 100); T.histogram(a, 100); T.histogramdd(triples, [8, 8, 8]); T.unique(v)
int64: a.mode(1); T.bincount(many_ids); T.unique(many_ids); T.unique(many_ids, return_inverse=True)
int64: T.unique_consecutive(runs); T.isin(many_ids, labels); F.one_hot(labels, 1051)
int64: T.unravel_index(flat_places, (1003, 1051)); T.repeat_interleave(counts)
float32: T.bincount(many_ids, v.detach())

float32 bfloat16 uint8: a.clone(); a.t().contiguous(); T.cat([a, b]); T.cat([a, b], 1); a.flip(1); a[rows]
float32: T.stack([a, b]); T.stack([a, b], 2); a.repeat(2, 1); T.tile(row, (1003, 1)); a.flip(0); T.fill(a, 2)
float32: T.fliplr(a); T.flipud(a); T.rot90(a); a.roll(5, 1); a.tril(); a.triu(); T.diag(row); T.diag_embed(row)
float32: T.diagflat(row); a.repeat_interleave(2, 0); a.repeat_interleave(2, 1); T.hstack([a, b]); T.vstack([a, b])
float32: T.dstack([a, b]); T.column_stack([v, w]); T.block_diag(m, n); T.cartesian_prod(row, short)
float32: T.combinations(row); a.t().ravel(); a.t().reshape(-1); images.permute(0, 2, 3, 1).contiguous()
float32: channels_last.contiguous(); T.select_scatter(a, row, 0, 5); T.slice_scatter(a, b[:, :500], 1, 0, 500)
float32: T.diagonal_scatter(a, short); T.as_strided_scatter(v, row, (1051,), (7,)); a.unfold(1, 4, 2).contiguous()
float32: a.detach().clone().zero_(); a.detach().clone().fill_diagonal_(1); T.constant_pad_nd(a, (1, 1))

float32: a.gather(1, places); a.scatter(1, ranks, b); a.scatter_add(1, places, b); a.index_select(0, rows)
float32: a.index_select(1, labels); a.index_add(0, rows, b); a.index_copy(0, shuffled, b); a.index_fill(0, rows, 1)
float32: v[flat_places]; a[:, labels]; a[mask]; a.index_put((rows,), b, accumulate=True); v.index_put((flat_places,), w)
float32: a.masked_select(mask); a.masked_scatter(mask, b); a.take(flat_places); a.take_along_dim(places, 1)
float32: v.put(flat_places, w); T.argwhere(a); T.nonzero_static(mask, size=500000); v.index_add(0, many_ids, w)
float32: a.scatter_reduce(1, places, b, "sum"); a.scatter_reduce(1, places, b, "amax"); a.scatter_reduce(1, places, b, "mean")
float32: a.scatter_reduce(0, rows[:, None].expand_as(b), b, "amax", include_self=False); a.index_reduce(0, rows, b, "amax")
float32: T.segment_reduce(a, "sum", lengths=lengths); F.embedding(ids, tall); F.embedding_bag(ids, tall)

float32: T.zeros(1003, 1051); T.ones_like(a); T.full((1003, 1051), 2.0); T.arange(1000003); T.eye(1003)
float32: T.linspace(0, 1, 1000003); T.logspace(0, 1, 1000003); T.vander(near_one[0].detach(), 200); L.vander(near_one[0], N=200)
float32: T.tril_indices(1003, 1051); T.triu_indices(1003, 1051); T.hann_window(1000003); T.hamming_window(1000003)
float32: T.blackman_window(1000003); T.bartlett_window(1000003); T.kaiser_window(1000003)
float32: T.rand(1003, 1051); T.randn(1003, 1051); T.randint(1000, (1003, 1051)); T.randperm(1000003); T.normal(a, p)
float32: T.bernoulli(p); T.multinomial(p, 1); T.multinomial(p, 100, True); T.poisson(positive); F.dropout(a, 0.1)
float32: F.dropout2d(images); F.alpha_dropout(a, 0.1, True); F.feature_alpha_dropout(images, 0.1, True)
float32: T.empty_like(a).uniform_(); T.empty_like(a).exponential_(); T.empty_like(a).random_(); T.empty_like(a).cauchy_()
float32: T.empty_like(a).log_normal_(); T.empty_like(a).geometric_(0.3); T.binomial(positive.detach().round(), p.detach())

float32 float64 bfloat16: T.mm(a, tall); T.mv(a, row); F.linear(few, a); T.bmm(matrices, others)
int64: T.mm(m, n)
float32: T.addmm(m, m, n); T.baddbmm(matrices, matrices, others); T.dot(v, w); T.vdot(v, w); T.outer(row, short)
float32: T.matmul(queries, keys.mT); F.linear(tall.t(), a, short); T.einsum("bij,bkj->bik", matrices, others)
float32: T.tensordot(matrices, others, ([0, 1], [0, 1])); T.inner(m, n); T.kron(small, small); L.cross(triples, triples.flip(1))
float32: T.addmv(short, a, row); T.addr(a, short, row); T.addbmm(matrices[0], matrices, others); L.vecdot(a, b)
float32: F.bilinear(points, points, bilinear_weight); L.multi_dot([m, n, m]); L.matrix_power(lower, 5); L.matrix_exp(lower)
float32: F.cosine_similarity(a, b); F.pairwise_distance(a, b); F.pdist(points); T.cdist(points, points + 1); T.cdist(points, points + 1, 1)
float32: T.sparse.mm(sparse, tall); sparse.to_dense(); a.relu().to_sparse().values(); (sparse + sparse).coalesce().values()

float32 float64: L.cholesky(definite); L.solve(definite, n); L.inv(definite); L.solve_triangular(lower, n, upper=False)
float32: T.cholesky_solve(n, lower); T.cholesky_inverse(lower); L.det(lower); L.slogdet(definite)[1]; T.logdet(definite)
float32: L.lu_factor(definite); L.lu(definite)[2]; L.svdvals(m); L.eigvalsh(separated); L.pinv(definite); L.matrix_rank(definite)
float32: L.lu_solve(definite, T.arange(1, 385, dtype=T.int32), n); L.lstsq(definite, n); L.ldl_factor(definite.detach())
float32 float64 ?: L.qr(m); L.svd(m)[1]; L.eigh(definite)[0]
float32 ?: L.cond(definite); T.geqrf(m.detach()); L.householder_product(lower, row[:384] / 9); T.ormqr(lower, row[:384] / 9, n); L.eig(m)[0]; T.svd_lowrank(a)[1]
float32: L.inv(tiny_matrices); L.det(tiny_matrices); L.matrix_exp(tiny_matrices); T.bmm(tiny_matrices, tiny_matrices.mT)
float32: L.solve(small_matrices, small_matrices.mT); L.svdvals(tiny_matrices); L.lstsq(tall, bias)
float32: L.ldl_solve(lower.detach(), T.arange(1, 385, dtype=T.int32), n.detach())
float32: F.pdist(points, 1); T.cdist(points, points + 1, T.inf); T.mm(compressed, tall)
float32 ?: L.qr(small_matrices); L.qr(tall); L.eigh(small_matrices)[0]; L.svd(tall, False)[1]
complex64: L.inv(tiny_matrices); T.addr(a, short, row); T.vdot(v, w); a.gather(1, places); triples.sum(1)
complex64: L.solve(m + 50 * T.eye(384), n); L.svdvals(m); T.mv(a, row)

float32 float64: T.fft.rfft(a[:, :1024]); T.fft.fft(v[:2**19])
complex64: T.fft.fft(a); T.fft.ifft(a[:, :1000]); T.fft.fft2(a[:512, :1024]); T.fft.irfft(a[:, :513]); T.fft.hfft(a[:, :513])
float32: T.fft.fft(v[:10**6].view(-1, 8)); T.fft.rfft(v[:10**6].view(-1, 4))
complex64: T.fft.irfft2(images); T.fft.ifft2(images)
float32: T.fft.rfftn(volumes, dim=(2, 3, 4)); T.fft.rfft2(images); T.fft.fftn(volumes, dim=(2, 3, 4)); T.fft.fftshift(a); T.fft.ihfft(a[:, :1024])
float32: T.fft.rfft(a[:, :999]); T.fft.rfft(a[:1000], dim=0)
float32: T.stft(v, 400, 160, window=window, return_complex=True); T.istft(spectra, 400, 160, window=window)

float32 bfloat16: F.layer_norm(a, (1051,), row, bias); F.rms_norm(a, (1051,), row); F.scaled_dot_product_attention(queries, keys, values)
float32: F.scaled_dot_product_attention(queries, keys, values, is_causal=True); F.group_norm(images, 8, scale, shift)
float32: F.batch_norm(images, mean, variance, scale, shift); F.batch_norm(images, None, None, scale, shift, True)
float32: F.batch_norm(channels_last, mean, variance, scale, shift); F.batch_norm(channels_last, None, None, scale, shift, True)
bfloat16: F.batch_norm(images, None, None, scale, shift, True); F.batch_norm(channels_last, None, None, scale, shift, True)
bfloat16: F.group_norm(channels_last, 8, scale, shift); F.max_pool2d(channels_last, 2); images.softmax(1)
float32: F.instance_norm(images); F.local_response_norm(images, 5)
float32: F.conv1d(signals, filters_1d); F.conv2d(images, filters, padding=1); F.conv2d(images, filters, stride=2); F.conv2d(images, mixers)
float32: F.conv2d(channels_last, filters, padding=1); F.conv2d(channels_last, mixers); F.conv3d(volumes, filters_3d)
float32: F.conv2d(images, depthwise, padding=1, groups=48); F.conv2d(images, depthwise, stride=2, groups=48)
float32: F.conv2d(channels_last, depthwise, padding=1, groups=48); F.conv2d(channels_last, wide_depthwise, padding=3, groups=48)
float32: F.conv_transpose1d(signals, filters_1d); F.conv_transpose2d(images, filters, stride=2); F.conv_transpose3d(volumes[:, :8], filters_3d)
float32: F.conv_tbc(signals.view(-1, 16, 48), filters_1d.view(3, 48, 48), shift); F.unfold(images[:, :16], 3); F.fold(patches, 32, 3)
float32: F.max_pool1d(signals, 2); F.max_pool2d(images, 2); F.max_pool2d(images, 3, 2, 1); F.max_pool2d(channels_last, 3, 2, 1)
float32: F.max_pool3d(volumes, 2); F.avg_pool1d(signals, 2); F.avg_pool2d(images, 2); F.avg_pool2d(images, 3, 1, 1); F.avg_pool3d(volumes, 2)
float32: F.avg_pool2d(channels_last, 2); F.adaptive_avg_pool1d(signals, 99); F.adaptive_avg_pool2d(images, 1); F.adaptive_avg_pool2d(images, 7)
float32: F.adaptive_avg_pool3d(volumes, 5); F.adaptive_max_pool1d(signals, 99); F.adaptive_max_pool2d(images, 7); F.adaptive_max_pool3d(volumes, 5)
float32: F.fractional_max_pool2d(images, 2, 30); F.fractional_max_pool3d(volumes, 2, 12); F.max_unpool2d(images, pooled, 2)
float32: F.pad(images, (2, 2, 2, 2)); F.pad(images, (2, 2, 2, 2), "reflect"); F.pad(images, (2, 2, 2, 2), "replicate")
float32: F.pad(images, (2, 2, 2, 2), "circular"); F.pixel_shuffle(images, 2); F.pixel_unshuffle(images, 2); F.channel_shuffle(images, 4)
float32: F.interpolate(images, scale_factor=2); F.interpolate(images, scale_factor=2, mode="bilinear"); F.interpolate(images, 70, mode="bicubic")
float32: F.interpolate(signals, 2000, mode="linear"); F.interpolate(volumes, 30, mode="trilinear"); F.interpolate(channels_last, 70, mode="bilinear")
float32 uint8: F.interpolate(photos, 224, mode="bilinear", antialias=True); F.interpolate(photos, 224, mode="bicubic", antialias=True)
float32 uint8: F.interpolate(photos, 224, mode="bilinear")
float32: F.grid_sample(images, grid, align_corners=False); F.grid_sample(images, grid, "nearest", align_corners=False)
float32: F.grid_sample(images, grid, "bicubic", align_corners=False); F.affine_grid(transforms, (8, 3, 250, 250), False)

float32: short_rows * short_rows[:, :1]; T.cat([short_rows, short_rows], 1); short_rows.log_softmax(1); short_rows.softmax(1)
float32: F.layer_norm(short_rows, (17,)); triples.max(1); triples.repeat(1, 2); images.flip(1, 3); F.pixel_shuffle(channels_last, 2)
float32: F.batch_norm(tiny_images, None, None, scale, shift, True); F.group_norm(tiny_images, 8, scale, shift)
float32: F.interpolate(tiny_images, scale_factor=2); F.adaptive_max_pool2d(channels_last, 7); F.adaptive_avg_pool2d(channels_last, 7)
float32: F.conv2d(photos, wide_depthwise[:3], groups=3)
bool: a == row; a > b
uint8: photos.permute(0, 2, 3, 1).contiguous()

float32: F.mse_loss(a, b); F.l1_loss(a, b); F.smooth_l1_loss(a, b); F.huber_loss(a, b); F.binary_cross_entropy(p, q)
float32: F.binary_cross_entropy_with_logits(a, p); F.nll_loss(a, labels); F.cross_entropy(a, labels); F.poisson_nll_loss(a, p)
float32: F.cross_entropy(a, labels, label_smoothing=0.1); F.kl_div(a, p, reduction="batchmean"); F.soft_margin_loss(a, signs)
float32: F.margin_ranking_loss(a, b, signs); F.hinge_embedding_loss(a, signs); F.cosine_embedding_loss(a, b, signs[:, 0])
float32: F.triplet_margin_loss(a, b, c); F.multi_margin_loss(a, labels); F.multilabel_margin_loss(a[:, :40], places[:, :40] % 40 - 1)
float32: F.ctc_loss(log_probabilities, transcripts, [200] * 32, [30] * 32)
"""

# The operands of the pointwise operators that don't take just any normal draws.
DOMAINS = {
    "p, q": r"sqrt|rsqrt|log(2|10|1p)?|a(sin|cos|tanh)|erfinv|pow|xlog.*|entr|ndtri",
    "above_one, positive": r"acosh|[ld]i?gamma|igammac?|zeta|.*bessel_[ky]\d",
    "p, positive.detach().round()": r".*polynomial.*|ldexp",
    "a, positive, c": r".*div.*|remainder|fmod|.*shift|gcd|lcm",
}
DOUBLE_TOO = r"exp|log|sqrt|sin|cos|tanh|sigmoid|erf|pow|atan2|div"
INTEGER_TOO = r"abs|neg|sub|eq|maximum|pow|remainder|fmod"


@dataclass(frozen=True)
class Call:
    """An expression over OPERANDS, which are made in one dtype."""

    code: str
    dtype: str
    compared: bool = True

    def __str__(self) -> str:
        return f"{self.code}, {self.dtype}"


@dataclass(frozen=True)
class Entry:
    """An operator in the schema."""

    name: str
    parameters: list[str]
    forms: list[str]
    kind: list[str]


def schema() -> Iterator[Entry]:
    for path in sorted(SCHEMA.glob("*.ops")):
        for name, parameters, body in re.findall(
            r"^op (\w+)[.\w]*\((.*)\) ->.*((?:\n .*)*)", path.read_text(), re.MULTILINE
        ):
            fields = dict(re.findall(r"^  (\w+) +(.*)", body, re.MULTILINE))
            forms, kind = fields.get("forms", "").split(), fields["kind"].split()
            yield Entry(name, parameters.split(", "), forms, kind)


def pointwise_calls() -> Iterator[Call]:
    spaces = {"function": "T", "functional": "F", "special": "S"}
    for entry in schema():
        space = next((spaces[form] for form in entry.forms if form in spaces), None)
        needed = [each for each in entry.parameters if "=" not in each and each != "*"]
        takes_tensors = all(each.startswith(("Tensor", "Operand")) for each in needed)
        if entry.kind[0] != "pointwise" or not space or not takes_tensors or entry.name[0] == "_":
            continue
        name = entry.name.removeprefix("special_")
        domain = next((k for k, names in DOMAINS.items() if re.fullmatch(names, name)), "a, b, c")
        code = f"{space}.{name}({', '.join(domain.split(', ')[: len(needed)])})"
        yield Call(code, "int64" if "integer-only" in entry.kind else "float32")
        for dtype, names in (("float64", DOUBLE_TOO), ("int64", INTEGER_TOO)):
            if re.fullmatch(names, name):
                yield Call(code, dtype)


def calls() -> list[Call]:
    found = list(pointwise_calls())
    for line in filter(None, TABLE.splitlines()):
        heading, codes = line.split(": ", 1)
        for dtype in heading.removesuffix("?").split():
            found += [Call(code, dtype, "?" not in heading) for code in codes.split("; ")]
    return found
