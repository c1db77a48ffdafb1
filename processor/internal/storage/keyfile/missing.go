package keyfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// The embedded server keeps its data in DIR/DataFolder, and writes CheckFile there at its first start.
const (
	DataFolder = "data"
	CheckFile  = "key-check"
)

func isMissing(dir, name string) bool {
	_, err := os.Stat(file(dir, name))
	return errors.Is(err, fs.ErrNotExist) && os.Getenv(variable(name)) == ""
}

func refuseOverData(dir string, names ...string) error {
	data := filepath.Join(dir, DataFolder)
	if _, err := os.Stat(filepath.Join(data, CheckFile)); err != nil {
		return nil //nolint:nilerr // no data is in sight, so a key may be made
	}
	return lost(dir, data, names)
}

// RequireShared returns an error unless dir or the environment has the keys that all instances
// of a namespace must share. holder names what holds the namespace's data.
func RequireShared(dir, holder string) error { return lost(dir, holder, []string{"master", "signing"}) }

func lost(dir, holder string, names []string) error {
	var errs []error
	for _, name := range names {
		if !isMissing(dir, name) {
			continue
		}
		way := "nothing stored can be read without it, so otherwise start afresh with another --dir or namespace"
		if name == "signing" {
			way = fmt.Sprintf("a new one, from `openssl rand -hex %d`, ends all local tokens, also those on commands that still wait", Size)
		}
		errs = append(errs, fmt.Errorf("%s is missing, but %s holds data that was stored with it, so no new key is made: restore the file or set %s; %s",
			file(dir, name), holder, variable(name), way))
	}
	return errors.Join(errs...)
}

// Existing reads the "signing" or the "store" key, and makes none: without one its error is [fs.ErrNotExist].
func Existing(dir, name string) ([]byte, error) {
	if isMissing(dir, name) {
		return nil, fmt.Errorf("%s: %w", file(dir, name), fs.ErrNotExist)
	}
	return single(dir, name)
}

// ExistingMasters is [Existing] for the master keys, newest first.
func ExistingMasters(dir string) ([][]byte, error) {
	if isMissing(dir, "master") {
		return nil, fmt.Errorf("%s: %w", file(dir, "master"), fs.ErrNotExist)
	}
	keys, _, err := load(dir, "master")
	return keys, err
}

// Exposed lists the key files that every user of the machine can read.
func Exposed(dir string) (paths []string) {
	has := func(path string, bit fs.FileMode) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode()&bit != 0 && runtime.GOOS != "windows"
	}
	for _, name := range []string{"master", "signing", "store"} {
		if path := file(dir, name); has(path, 0o004) && has(filepath.Dir(path), 0o001) && has(dir, 0o001) {
			paths = append(paths, path)
		}
	}
	return paths
}
