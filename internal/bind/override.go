package bind

import (
	"slices"
	"strings"

	"gotensor/internal/cpy"
)

var (
	// neverOverridden are the ways in which an override makes its own results.
	neverOverridden = []string{"as_subclass", "from_numpy"}
	// takeData read their arguments as plain data, so only a mode sees them.
	takeData = []string{"tensor", "as_tensor", "sparse_coo_tensor", "sparse_csr_tensor", "sparse_csc_tensor"}
	// publicUnderscored are PyTorch's own names, unlike the other names that begin with one underscore.
	publicUnderscored = []string{"_base", "_grad", "_version", "_indices", "_values", "_nnz"}
)

// allowOverride lets __torch_function__ take over an entry, if it is public and takes or returns a tensor.
func (set *overloads) allowOverride(number int, owner *cpy.Object, role cpy.Role) {
	isPrivate := strings.HasPrefix(set.name, "_") && !strings.HasSuffix(set.name, "__") &&
		!slices.Contains(publicUnderscored, set.name)
	if number < 0 || isPrivate || slices.Contains(neverOverridden, set.name) {
		return
	}
	if signature := set.entries[0].signature; strings.Contains(signature, "Tensor") || strings.Contains(signature, "Operand") {
		cpy.AllowOverride(number, owner, set.name, role, slices.Contains(takeData, set.name))
	}
}
