package processor

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// Reloaded says what a reload did.
type Reloaded = ops.Reloaded

// reloadState is what a change of the settings needs. mu makes changes happen one at a time.
type reloadState struct {
	mu sync.Mutex
	// loaded are the last settings that were accepted, before the overlay.
	loaded    *settings.Settings
	overlay   func(*settings.Settings)
	checks    []func(*settings.Settings) error
	listeners []func(*settings.Settings)
}

// Settings returns the settings in force. They are immutable, so call it once for a
// piece of work that must see one version throughout.
func (s *Service) Settings() *settings.Settings { return s.env.History.Current().Settings }

// checkReload lets a part refuse new settings before anything has changed.
func (s *Service) checkReload(check func(*settings.Settings) error) {
	s.reload.mu.Lock()
	defer s.reload.mu.Unlock()
	s.reload.checks = append(s.reload.checks, check)
}

// onReload has listener called after each change of the settings in force, one call at a
// time. It must be quick, and must not itself wait for amendSettings or reapplySettings.
func (s *Service) onReload(listener func(*settings.Settings)) {
	s.reload.mu.Lock()
	defer s.reload.mu.Unlock()
	s.reload.listeners = append(s.reload.listeners, listener)
}

// amendSettings applies overlay to the loaded settings, now and after every reload, and records
// the result like any settings. overlay gets a copy in which it may set fields and entries of
// Tools; all other maps and slices are shared and must be cloned before a change.
func (s *Service) amendSettings(ctx context.Context, overlay func(*settings.Settings)) error {
	s.reload.mu.Lock()
	s.reload.overlay = overlay
	s.reload.mu.Unlock()
	return s.reapplySettings(ctx)
}

// reapplySettings runs the overlay again. After an error the settings in force stay.
func (s *Service) reapplySettings(ctx context.Context) error {
	s.reload.mu.Lock()
	defer s.reload.mu.Unlock()
	next := s.reload.amended(s.reload.loaded)
	if err := s.env.History.Reconfigure(ctx, next); err != nil {
		return err
	}
	s.reload.announce(next)
	return nil
}

func (r *reloadState) amended(loaded *settings.Settings) *settings.Settings {
	if r.overlay == nil {
		return loaded
	}
	next := *loaded
	next.Tools = map[string]settings.Tool{}
	maps.Copy(next.Tools, loaded.Tools)
	r.overlay(&next)
	return &next
}

func (r *reloadState) announce(next *settings.Settings) {
	for _, listener := range r.listeners {
		listener(next)
	}
}

// Reload reads Options.ConfigFile again and logs the outcome. After an error the old
// settings stay in force.
func (s *Service) Reload(ctx context.Context) (Reloaded, error) {
	s.reload.mu.Lock()
	defer s.reload.mu.Unlock()
	log := s.options.Log
	done, err := s.reloadFile(ctx)
	if err != nil {
		s.health.ReloadFailed.Set(1)
		log.Error().Err(err).Msg("the configuration was not reloaded, and the old settings stay in force")
		return done, err
	}
	s.health.ReloadFailed.Set(0)
	for _, warning := range done.Warnings {
		log.Warn().Msg(warning)
	}
	if len(done.NeedRestart) > 0 {
		log.Warn().Strs("settings", done.NeedRestart).Msg("these settings keep their old values until a restart")
	}
	log.Info().Str("settings", done.ID).Msg("configuration reloaded")
	return done, nil
}

func (s *Service) reloadFile(ctx context.Context) (Reloaded, error) {
	loaded, err := readSettings(s.options.ConfigFile)
	if err != nil {
		return Reloaded{}, err
	}
	done := Reloaded{NeedRestart: loaded.KeepFixed(s.options.Settings), Warnings: loaded.Warnings()}
	next := s.reload.amended(loaded)
	for _, check := range s.reload.checks {
		if err := check(next); err != nil {
			return Reloaded{}, err
		}
	}
	trustIssuers, err := s.verifier.Prepare(next.Auth)
	if err != nil {
		return Reloaded{}, err
	}
	// A channel's consumer must be there before its first event.
	provisioner, err := store.NewProvisioner(ctx, s.conn, next)
	if err != nil {
		return Reloaded{}, err
	}
	if err := provisioner.Consumers(ctx, s.streams.Events, next.Channels.Names()); err != nil {
		return Reloaded{}, err
	}
	if err := s.env.History.Reconfigure(ctx, next); err != nil {
		return Reloaded{}, err
	}
	trustIssuers()
	if s.broker != nil {
		s.broker.Reconfigure(next.Channels.Names())
	}
	s.reload.loaded = loaded
	s.reload.announce(next)
	done.ID = hex.EncodeToString(s.env.History.Current().ID[:])
	return done, nil
}

// readSettings refuses what an editor leaves for a moment while it saves: an empty file
// would be valid, and would replace every setting by its default.
func readSettings(path string) (*settings.Settings, error) {
	if path == "" {
		return nil, errors.New("serve was started without --config, so there is no file to read again")
	}
	before, _ := os.ReadFile(path) // Load reports why it cannot be read
	loaded, err := settings.Load(path)
	if err != nil {
		return nil, err
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		return nil, fmt.Errorf("%s changed while it was read; reload again", path)
	}
	if settings.IsEmpty(before) {
		return nil, fmt.Errorf("%s:1: the file sets nothing; to go back to all the defaults, restart", path)
	}
	return loaded, nil
}
