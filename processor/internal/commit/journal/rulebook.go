package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// SettingsID names one version of the settings by its content.
type SettingsID [12]byte

// Rulebook keeps every version of the settings that a commit names, so that a new
// setting never rewrites the past. It is safe for concurrent use.
type Rulebook struct {
	// Current and CurrentID are what new commits are folded under.
	Current   *state.Rules
	CurrentID SettingsID

	meta     store.Stream
	names    store.Names
	key      *keyring.Key
	embedder embedding.Embedder
	earlier  sync.Map // SettingsID to *state.Rules
}

// OpenRulebook records the current settings, from which rules were compiled.
func OpenRulebook(ctx context.Context, meta store.Stream, ring *keyring.Ring, s *settings.Settings, rules *state.Rules, embedder embedding.Embedder) (*Rulebook, error) {
	recorded := s.Recorded()
	sum := sha256.Sum256(recorded)
	b := &Rulebook{
		Current: rules, CurrentID: SettingsID(sum[:]),
		meta: meta, names: store.Names{Namespace: s.Namespace}, key: ring.Shared(), embedder: embedder,
	}
	subject := b.subject(b.CurrentID)
	_, err := meta.Append(ctx, store.Guard{Subject: subject}, store.Message{Subject: subject, Data: b.key.Seal(keyring.Ref{}, recorded)})
	if err != nil && !errors.Is(err, store.ErrConflict) { // a conflict: they are recorded already
		return nil, err
	}
	return b, nil
}

// Rules returns the rules that a commit was folded under.
func (b *Rulebook) Rules(ctx context.Context, id SettingsID) (*state.Rules, error) {
	if id == b.CurrentID {
		return b.Current, nil
	}
	if rules, ok := b.earlier.Load(id); ok {
		return rules.(*state.Rules), nil
	}
	m, err := store.Last(ctx, b.meta, b.subject(id))
	if err != nil {
		return nil, err
	}
	recorded, err := b.key.Open(keyring.Ref{}, m.Data)
	if err != nil {
		return nil, fmt.Errorf("the settings that the journal names are missing or damaged at %s: %w", b.subject(id), err)
	}
	rules, err := b.Compile(recorded)
	if err != nil {
		return nil, err
	}
	b.earlier.Store(id, rules)
	return rules, nil
}

// Compile makes rules from what [settings.Settings.Recorded] returned.
func (b *Rulebook) Compile(recorded []byte) (*state.Rules, error) {
	s, err := settings.ParseRecorded(recorded)
	if err != nil {
		return nil, err
	}
	return state.NewRules(s, b.embedder)
}

// WithoutEmbedder returns a rulebook whose Rules replay to the same events sooner,
// and leave a state that lacks vectors.
func (b *Rulebook) WithoutEmbedder() *Rulebook {
	return &Rulebook{meta: b.meta, names: b.names, key: b.key}
}

func (b *Rulebook) subject(id SettingsID) string {
	return b.names.Meta("settings." + hex.EncodeToString(id[:]))
}
