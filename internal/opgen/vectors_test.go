package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheVectorFormulasAreUpToDate(t *testing.T) {
	assembly, _ := vectorFormulas(readSchema("../../engine/ops/schema"))
	committed, err := os.ReadFile("../../engine/cpu/simd/zz_formulas_amd64.s")
	require.NoError(t, err)
	require.True(t, string(assembly) == string(committed), "run make generate")
}
