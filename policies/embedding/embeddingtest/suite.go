// Package embeddingtest is the test suite that every embedder must pass.
package embeddingtest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/turnfold/turnfold/policies/embedding"
)

// Texts holds two texts on one matter and a third on another. A test model must know their words.
var Texts = []string{
	"where is my order",
	"my order is late",
	"will it rain tomorrow",
}

// Run checks what the rest of the program assumes of an embedder.
func Run(t *testing.T, model embedding.Embedder) {
	embed := func(t *testing.T, texts ...string) []embedding.Vector {
		t.Helper()
		vectors, err := model.Embed(t.Context(), texts)
		if err != nil || len(vectors) != len(texts) {
			t.Errorf("Embed gave %d vectors for %d texts, error %v", len(vectors), len(texts), err)
			return make([]embedding.Vector, len(texts))
		}
		return vectors
	}
	want := embed(t, Texts...)

	t.Run("has a name", func(t *testing.T) {
		if model.Model() == "" {
			t.Error("Model is empty")
		}
	})
	t.Run("vectors have unit length", func(t *testing.T) {
		for i, v := range want {
			if s := embedding.Similarity(v, v); s < 0.97 || len(v) != len(want[0]) {
				t.Errorf("%q: %d values, similarity to itself %.3f", Texts[i], len(v), s)
			}
		}
	})
	t.Run("related texts are closer", func(t *testing.T) {
		if near, far := embedding.Similarity(want[0], want[1]), embedding.Similarity(want[0], want[2]); near <= far {
			t.Errorf("related %.2f, unrelated %.2f", near, far)
		}
	})
	t.Run("a batch keeps its order, and an empty text has no vector", func(t *testing.T) {
		embed(t)
		texts, expected := slices.Repeat(append([]string{""}, Texts...), 80), append([]embedding.Vector{nil}, want...)
		for i, v := range embed(t, texts...) {
			if !slices.Equal(v, expected[i%len(expected)]) {
				t.Fatalf("vector %d is not that of %q", i, texts[i])
			}
		}
	})
	t.Run("takes odd and long texts", func(t *testing.T) {
		for i, v := range embed(t, "my order\r\n\x00", "\uFEFForder 名前 🙂 \xff", strings.Repeat("my order ", 100_000)) {
			if len(v) != len(want[0]) {
				t.Errorf("text %d: %d values, want %d", i, len(v), len(want[0]))
			}
		}
	})
	t.Run("is safe for concurrent use", func(t *testing.T) {
		var group sync.WaitGroup
		for i := range 12 {
			group.Go(func() {
				if i %= len(Texts); !slices.Equal(embed(t, Texts[i])[0], want[i]) {
					t.Errorf("%q gave another vector", Texts[i])
				}
			})
		}
		group.Wait()
	})
	if local, ok := model.(embedding.Local); ok {
		t.Run("Vector agrees with Embed", func(t *testing.T) {
			if !slices.Equal(local.Vector(Texts[0]), want[0]) {
				t.Error("the vectors differ")
			}
		})
	}
	t.Run("stops when cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := model.Embed(ctx, Texts); !errors.Is(err, context.Canceled) {
			t.Errorf("error %v, want context.Canceled", err)
		}
	})
}
