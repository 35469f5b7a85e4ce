package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const withAutocast = "op f(Tensor self) -> Tensor\n  doc F.\n  kind composite\n  autocast "

func TestAutocastReachesOnlyTheFormThatReturnsANewTensor(t *testing.T) {
	for field, want := range map[string]string{
		"lower":                 "precisions{onCPU: lowered, onCUDA: lowered}",
		"cuda=float32":          "precisions{onCUDA: full}",
		"cuda=widest cpu=lower": "precisions{onCPU: lowered, onCUDA: widest}",
	} {
		root := project(t, withAutocast+field+"\n  forms method inplace\n")
		require.NoError(t, generate(root))
		table, err := os.ReadFile(filepath.Join(root, "internal/bind/zz_operators.go"))
		require.NoError(t, err)
		fresh, inPlace, found := strings.Cut(string(table), `"f_(`)
		require.True(t, found)
		assert.Contains(t, fresh, want)
		assert.NotContains(t, inPlace, "autocast")
	}
}

func TestAnAutocastFieldThatWouldDoNothingIsRefused(t *testing.T) {
	for field, want := range map[string]string{
		"half\n  forms method":                 `unknown autocast precision "half"`,
		"gpu=lower\n  forms method":            `unknown autocast device "gpu"`,
		"cpu=lower cpu=widest\n  forms method": "two autocast precisions for cpu",
		"lower\n  forms go inplace":            "has no form that autocast applies to",
	} {
		assert.ErrorContains(t, generate(project(t, withAutocast+field+"\n")), want)
	}
}
