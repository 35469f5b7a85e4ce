package signature

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignatureIsReadInFullAndWrittenBack(t *testing.T) {
	const params = "Tensor self, int[1]? dim, *, bool keepdim=False"
	sig, err := Parse("max.dim(" + params + ") -> (Tensor values, Tensor indices)")
	require.NoError(t, err)
	assert.Equal(t, Signature{
		Name: "max", Overload: "dim",
		Params: []Param{
			{Name: "self", Type: Tensor},
			{Name: "dim", Type: Ints, Repeat: 1, Optional: true},
			{Name: "keepdim", Type: Bool, KeywordOnly: true, Default: "False"},
		},
		Results: []Param{{Name: "values", Type: Tensor}, {Name: "indices", Type: Tensor}},
	}, sig)
	assert.Equal(t, params, List(sig.Params))
}

func TestALoneResultNeedsNoName(t *testing.T) {
	sig, err := Parse("grad() -> Tensor?")
	require.NoError(t, err)
	assert.Equal(t, Signature{Name: "grad", Results: []Param{{Name: "result", Type: Tensor, Optional: true}}}, sig)
}

func TestAMalformedSignatureIsRefusedWithItsCause(t *testing.T) {
	_, err := Parse("neg(Tensor self)")
	assert.ErrorContains(t, err, "is not of the form")
	_, err = Parse("neg(Tensor) -> Tensor")
	assert.ErrorContains(t, err, `parameter "Tensor" of neg needs a type and a name`)
}

func TestOnlyALonePositionalListSpreads(t *testing.T) {
	for params, want := range map[string]bool{
		"int[] size": true, "int[] size, *, bool flag": true, "int[] size, bool flag": false, "*, int[] size": false, "": false,
	} {
		assert.Equal(t, want, Spreads(parseList(params)), params)
	}
}
