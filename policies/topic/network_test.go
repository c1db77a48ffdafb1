package topic

import (
	"encoding/hex"
	"math"
	"slices"
	"testing"

	"github.com/turnfold/turnfold/policies/embedding"
)

func TestNetworkWasFittedOnTheBuiltinModel(t *testing.T) {
	if got, want := "builtin-"+hex.EncodeToString(network.Embedder[:]), embedding.Builtin().Model(); got != want {
		t.Errorf("fitted on %s, not %s: run detector.py again", got, want)
	}
}

// The dot products are 32 bits wide, and no input is beyond 2.
func TestHiddenLayerCannotOverflow(t *testing.T) {
	for i, row := range network.Hidden {
		var most float64
		for _, weight := range row {
			most += math.Abs(float64(weight)) * 2 * inputOne
		}
		if most > math.MaxInt32 {
			t.Errorf("unit %d can reach %g", i, most)
		}
	}
}

func TestExp(t *testing.T) {
	for x := -8.0; x <= 8; x += 0.5 {
		if got := exp(x); math.Abs(got/math.Exp(x)-1) > 0.01 {
			t.Errorf("exp(%v) = %v", x, got)
		}
	}
}

func TestEveryFieldHasAPlace(t *testing.T) {
	if len(fieldVectors) > maxFields || slices.ContainsFunc(fieldVectors, func(v []int8) bool { return v == nil }) {
		t.Errorf("fields.txt has %d lines, or an empty one; at most %d fit", len(fieldVectors), maxFields)
	}
}

func TestAnUnknownWordMatchesWithItsEnding(t *testing.T) {
	var plain, possessed reading
	plain.read("zorblak", false)
	possessed.read("Zorblaknya", false)
	var seen Keywords
	if seen.add(&plain); seen.shared(&possessed, new(Keywords)) == 0 {
		t.Error("no word is shared")
	}
}
