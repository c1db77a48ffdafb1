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

// The dot products are 32 bits wide.
func TestNoLayerCanOverflow(t *testing.T) {
	for name, layer := range map[string]struct {
		weights []int16
		width   int
	}{
		"hidden": {network.Hidden[:], inputWidth}, "context": {network.Context[:], hiddenWidth},
		"opens": {network.Opens[:], contextWidth}, "resuming": {network.Resuming[:], parkedWidth},
		"resumes": {network.Resumes[:], resumingWidth},
	} {
		for row := range slices.Chunk(layer.weights, layer.width) {
			most := float64(valueOne*math.MaxInt16 + weightOne)
			for _, weight := range row {
				most += math.Abs(float64(weight)) * maxValue
			}
			if most > math.MaxInt32 {
				t.Errorf("a unit of %s can reach %g", name, most)
			}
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
	seen.add(&plain)
	if possessed.among(&seen) == 0 {
		t.Error("no word is shared")
	}
}

func TestOnlyPlaceholdersAreLeftOutOfTheVector(t *testing.T) {
	for text, want := range map[string]string{
		"call [PHONE_1] or[BANK_ACCOUNT_12]":  "call   or ",
		"[[NAME_1]]":                          "[ ]",
		"a[i_1] [1] [URGENT] [NAME_] [NAME_1": "a[i_1] [1] [URGENT] [NAME_] [NAME_1",
		"[":                                   "[",
	} {
		if got := withoutPlaceholders(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
