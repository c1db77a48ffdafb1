// Package embedder opens the embedding model that the settings name: the
// built-in one, a Model2Vec folder, or an OpenAI-compatible endpoint.
package embedder

import (
	"context"
	"fmt"
	"os"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/state"
)

// Open returns the configured embedder, without using the network. All but the
// endpoint's are an embedding.Local.
//
// The endpoint's Embed is safe for concurrent use and returns within the
// configured timeout. With an error it still returns the vectors that it got,
// and nil for the rest. After the endpoint fails, it returns ErrPaused at once
// for a while. Its errors hold no text and no key.
func Open(config settings.Embedding) (embedding.Embedder, error) {
	switch config.Provider {
	case settings.ProviderBuiltin:
		return embedding.Builtin(), nil
	case settings.ProviderModel2Vec:
		model, err := embedding.LoadModel2Vec(os.DirFS(config.Path))
		if err != nil {
			return nil, fmt.Errorf("embedding.path %s: %w", config.Path, err)
		}
		return model, nil
	case settings.ProviderOpenAI:
		return newEndpoint(config)
	}
	return nil, fmt.Errorf("embedding.provider %q is unknown: use builtin, model2vec or openai", config.Provider)
}

// Fill gives each accepted input that needs one its vector from a remote model, in one
// call. After an error, some have none, and can be folded without.
func Fill(ctx context.Context, model embedding.Embedder, rules *state.Rules, inputs []*state.Input) error {
	var texts []string
	var wanting []*state.Input
	for _, in := range inputs {
		if in.Rejection != nil {
			continue
		}
		if text := rules.TextToEmbed(&in.Command); text != "" {
			texts, wanting = append(texts, text), append(wanting, in)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	vectors, err := model.Embed(ctx, texts)
	for i, vector := range vectors {
		wanting[i].Vector = vector
	}
	return err
}
