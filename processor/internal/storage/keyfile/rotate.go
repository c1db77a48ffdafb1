package keyfile

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// MasterVariable replaces the file of master keys.
const MasterVariable = "TURNFOLD_MASTER_KEY"

// Masters are the master keys, locked against another rotation until Close.
type Masters struct {
	// Keys are newest first.
	Keys [][]byte
	// Path is their file, or "" if they come from MasterVariable and cannot be changed.
	Path string
	lock *flock.Flock
}

// OpenMasters reads the master keys for a rotation. It never makes the first one.
func OpenMasters(dir string) (*Masters, error) {
	m := &Masters{}
	var err error
	if os.Getenv(MasterVariable) == "" {
		m.Path, err = filepath.EvalSymlinks(file(dir, "master"))
		if err != nil {
			return nil, fmt.Errorf("cannot find the master key: %w; give the --dir of serve, or set %s", err, MasterVariable)
		}
		m.lock = flock.New(filepath.Join(filepath.Dir(m.Path), ".rotation.lock"))
		if locked, err := m.lock.TryLock(); err != nil {
			return nil, fmt.Errorf("cannot change %s: %w", m.Path, err)
		} else if !locked {
			return nil, fmt.Errorf("another rotation of %s is running", m.Path)
		}
	}
	m.Keys, _, err = load(dir, "master")
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// Close lets another rotation begin.
func (m *Masters) Close() error {
	if m.lock == nil {
		return nil
	}
	return m.lock.Close()
}

// Add puts a new key first in the file.
func (m *Masters) Add() error {
	fresh := make([]byte, Size)
	_, _ = rand.Read(fresh) // never fails
	m.Keys = append([][]byte{fresh}, m.Keys...)
	return m.write(m.Path, m.Keys)
}

// Archive copies a key to a file beside that of the master keys, which nothing reads.
func (m *Masters) Archive(name string, key []byte) (path string, err error) {
	path = filepath.Join(filepath.Dir(m.Path), name)
	return path, m.write(path, [][]byte{key})
}

// DropOld leaves only the newest key in the file.
func (m *Masters) DropOld() error {
	m.Keys = m.Keys[:1]
	return m.write(m.Path, m.Keys)
}

// write replaces a file whole and durably, with the owner and mode of the master
// keys' file, so that serve can still read it after root has run a rotation.
func (m *Masters) write(path string, keys [][]byte) error {
	like, err := os.Stat(m.Path)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, key := range keys {
		text.WriteString(hex.EncodeToString(key) + "\n")
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(text.String())
	if err := errors.Join(err, copyOwner(draft, like), draft.Chmod(like.Mode()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}
