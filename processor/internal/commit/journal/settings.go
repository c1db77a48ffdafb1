package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// SettingsID names one version of the settings by its content.
type SettingsID [12]byte

// Config is one version of the settings, ready for use. It is immutable.
type Config struct {
	Settings *settings.Settings
	Rules    *state.Rules
	// ID is what a commit that is folded under Rules must name.
	ID SettingsID
}

// SettingsHistory keeps every version of the settings that a commit names, so that a
// new setting never rewrites the past. It is safe for concurrent use.
type SettingsHistory struct {
	meta     store.Stream
	names    store.Names
	key      *keyring.Key
	embedder embedding.Embedder

	current atomic.Pointer[Config]
	earlier sync.Map // SettingsID to *state.Rules
}

// OpenSettingsHistory records s and makes it the current version.
func OpenSettingsHistory(ctx context.Context, meta store.Stream, ring *keyring.Ring, s *settings.Settings, embedder embedding.Embedder) (*SettingsHistory, error) {
	h := &SettingsHistory{meta: meta, names: store.Names{Namespace: s.Namespace}, key: ring.Shared(), embedder: embedder}
	return h, h.Reconfigure(ctx, s)
}

// Current returns what new commits are folded under. Call it once for a piece of
// work that must see one version throughout.
func (h *SettingsHistory) Current() *Config { return h.current.Load() }

// Reconfigure compiles and records s, then makes it the current version, which each
// partition takes for its next commit. After an error the current version stays.
// The caller must not change s afterwards, and must refuse a change to what is
// fixed at the start: the namespace, the embedder and the processor section.
func (h *SettingsHistory) Reconfigure(ctx context.Context, s *settings.Settings) error {
	rules, err := state.NewRules(s, h.embedder)
	if err != nil {
		return err
	}
	recorded := s.Recorded()
	sum := sha256.Sum256(recorded)
	id := SettingsID(sum[:])
	subject := h.subject(id)
	_, err = h.meta.Append(ctx, store.Guard{Subject: subject}, store.Message{Subject: subject, Data: h.key.Seal(keyring.Ref{}, recorded)})
	if err != nil && !errors.Is(err, store.ErrConflict) { // a conflict: they are recorded already
		return err
	}
	h.current.Store(&Config{Settings: s, Rules: rules, ID: id})
	return nil
}

// Rules returns the rules that a commit was folded under.
func (h *SettingsHistory) Rules(ctx context.Context, id SettingsID) (*state.Rules, error) {
	if current := h.Current(); current != nil && current.ID == id {
		return current.Rules, nil
	}
	if rules, ok := h.earlier.Load(id); ok {
		return rules.(*state.Rules), nil
	}
	m, err := store.Latest(ctx, h.meta, h.subject(id))
	if err != nil {
		return nil, err
	}
	recorded, err := h.key.Open(keyring.Ref{}, m.Data)
	if err != nil {
		return nil, fmt.Errorf("the settings that the journal names at %s are missing or %w", h.subject(id), store.ErrDamaged)
	}
	rules, err := h.Compile(recorded)
	if err != nil {
		return nil, err
	}
	h.earlier.Store(id, rules)
	return rules, nil
}

// Compile makes rules from what [settings.Settings.Recorded] returned.
func (h *SettingsHistory) Compile(recorded []byte) (*state.Rules, error) {
	s, err := settings.ParseRecorded(recorded)
	if err != nil {
		return nil, err
	}
	return state.NewRules(s, h.embedder)
}

// WithoutEmbedder returns a history whose Rules replay to the same events sooner, and
// leave a state that lacks vectors. It has no current version.
func (h *SettingsHistory) WithoutEmbedder() *SettingsHistory {
	return &SettingsHistory{meta: h.meta, names: h.names, key: h.key}
}

func (h *SettingsHistory) subject(id SettingsID) string {
	return h.names.Meta("settings." + hex.EncodeToString(id[:]))
}
