package bind

import (
	"slices"
	"strings"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// precision says what autocast converts an operator's floating tensors to.
type precision uint8

const (
	unchanged precision = iota
	lowered             // the autocast dtype
	full                // float32
	widest              // float32 if any of them is
)

// precisions holds an operator's precision on the CPU and on CUDA, as Thread.Autocast is ordered.
type precisions [2]precision

const (
	loweredOnBoth = `addbmm addmm baddbmm bmm _chain_matmul conv1d conv2d conv3d conv_tbc conv_transpose1d
		conv_transpose2d conv_transpose3d convolution corrcoef cov _einsum linalg_matmul linalg_matrix_power
		linalg_multi_dot linalg_vecdot linear matmul matrix_power mm prelu scaled_dot_product_attention
		__matmul__ __rmatmul__`
	fullOnBoth = `binary_cross_entropy binary_cross_entropy_with_logits cdist cosine_embedding_loss cross_entropy
		hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss multi_margin_loss
		multilabel_margin_loss nll_loss poisson_nll_loss prod smooth_l1_loss soft_margin_loss triplet_margin_loss`
)

// autocastLists names the operators of each precision, on the CPU and on CUDA.
var autocastLists = [2]map[precision]string{
	{
		lowered: loweredOnBoth + " _tensordot",
		full: fullOnBoth + ` adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d cholesky cholesky_inverse
			cholesky_solve ctc_loss fft_fft fft_fft2 fft_fftn fft_hfft fft_ifft fft_ifft2 fft_ifftn fft_ihfft
			fft_irfft fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn fractional_max_pool2d
			fractional_max_pool3d geqrf grid_sample grid_sampler inverse linalg_cholesky linalg_cholesky_ex
			linalg_cond linalg_eig linalg_eigh linalg_eigvals linalg_eigvalsh linalg_householder_product
			linalg_inv linalg_inv_ex linalg_lstsq linalg_matrix_rank linalg_qr linalg_solve linalg_svd
			linalg_svdvals linalg_tensorinv linalg_tensorsolve lu_solve max_pool3d max_unpool nanquantile orgqr
			ormqr pinverse polar qr quantile stft svd trace triangular_solve view_as_complex`,
		widest: "index_copy",
	},
	{
		lowered: loweredOnBoth + " addmv addr mv",
		full: fullOnBoth + ` acos asin cosh cosine_similarity cumprod cumsum dist erfinv exp expm1 group_norm
			interpolate layer_norm linalg_matrix_norm linalg_norm linalg_vector_norm log log10 log1p log2
			log_softmax logsumexp norm pdist pow reciprocal renorm rms_norm rsqrt sinh softmax softplus sum tan
			__pow__ __rpow__ __rtruediv__`,
		widest: `addcdiv addcmul atan2 bilinear cross dot grid_sample grid_sampler index_put scatter_add
			_tensordot vdot`,
	},
}

func precisionsOf(name string) (found precisions) {
	for kind, lists := range autocastLists {
		for p, names := range lists {
			if strings.Contains(names, name) && slices.Contains(strings.Fields(names), name) {
				found[kind] = p
			}
		}
	}
	return found
}

func autocastIndex(on engine.Device) int {
	if on.IsCUDA() {
		return 1
	}
	return 0
}

// chooseCasts decides what the matched overload's tensors are converted to.
func (c *call) chooseCasts() {
	var casts [2]dtype.DType
	for kind, to := range c.Thread().Autocast {
		switch p := c.overload.precisions[kind]; {
		case to == 0:
		case p == lowered:
			casts[kind] = dtype.DType(to)
		case p == full || p == widest && c.hasFloat32():
			casts[kind] = dtype.Float32
		}
	}
	c.casts = casts
}

func (c *call) hasFloat32() bool {
	for i, p := range c.overload.params {
		if p.IsTensor() && c.given(i) && c.tensor(i).DType() == dtype.Float32 {
			return true
		}
	}
	return false
}

// autocast converts an argument as chooseCasts decided. Float64 is always left alone.
func (c *call) autocast(t *engine.Tensor) *engine.Tensor {
	to := c.casts[autocastIndex(t.Device())]
	if to == dtype.None || !t.DType().IsFloat() || t.DType() == dtype.Float64 {
		return t
	}
	return c.scope.Cast(t, to)
}

func init() { register(autocastEntries) }

var autocastEntries = []entry{
	{
		forms: function, signature: "_autocast(Device device) -> DType?",
		doc: "The dtype that this thread's products are lowered to on a kind of device, if any.",
		run: func(c *call) {
			if to := c.Thread().Autocast[autocastIndex(c.device(0))]; to != 0 {
				c.returnDType(dtype.DType(to))
			}
		},
	},
	{
		forms: function, signature: "_set_autocast(Device device, DType? dtype) -> None",
		doc: "Sets that dtype. None turns autocast off.",
		run: func(c *call) {
			if c.given(1) && !c.dtype(1).IsFloat() {
				panic(errs.New(errs.Value, "autocast needs a floating dtype, got %s", c.dtype(1)))
			}
			c.Thread().Autocast[autocastIndex(c.device(0))] = uint8(c.dtype(1))
		},
	},
}
