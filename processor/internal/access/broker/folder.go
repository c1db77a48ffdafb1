package broker

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

func dataFolder(dir string) string { return filepath.Join(dir, keyfile.DataFolder) }

// claimFolder locks the data folder and makes sure that the key is its own.
func claimFolder(data string, storeKey []byte) (*flock.Flock, error) {
	if err := os.MkdirAll(data, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder; choose a writable --dir: %w", err)
	}
	lock := flock.New(filepath.Join(data, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the data folder; choose a writable --dir: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another `turnfold serve` is already using %s: stop it, or choose another folder with --dir; several instances need an outside server (--nats)", data)
	}
	if err := checkKey(data, storeKey); err != nil {
		_ = lock.Unlock() // the key's error is the one to report
		return nil, err
	}
	return lock, nil
}

// checkKey runs before the server sees the files. Given a wrong key, the server
// would skip the streams with a warning, and new ones would overwrite them.
func checkKey(data string, storeKey []byte) error {
	mac := hmac.New(sha256.New, storeKey)
	mac.Write([]byte("turnfold store key"))
	want := fmt.Appendf(nil, "v1 %x", mac.Sum(nil))

	path := filepath.Join(data, keyfile.CheckFile)
	if _, err := os.Stat(path); os.IsNotExist(err) {
		if streams, _ := os.ReadDir(filepath.Join(data, server.JetStreamStoreDir, processorAccount, "streams")); len(streams) > 0 {
			return fmt.Errorf("%s is missing, so the store key cannot be checked against the data: restore it from the same backup", path)
		}
	}
	got, err := keyfile.ReadOrCreate(path, append(want, '\n'))
	if err != nil {
		return fmt.Errorf("cannot check the store key: %w", err)
	}
	if !hmac.Equal(bytes.TrimSpace(got), want) {
		return fmt.Errorf("the store key does not match the data in %s, which is left untouched: restore the keys folder that belongs to it (or TURNFOLD_STORE_KEY), or start afresh with another --dir", data)
	}
	return nil
}
