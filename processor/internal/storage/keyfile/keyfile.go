// Package keyfile keeps an installation's secret keys in DIR/keys, and makes
// each on first use, but never for data that exists already.
// A variable such as TURNFOLD_MASTER_KEY replaces its file.
package keyfile

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
)

// Size is the length of every key, in bytes.
const Size = 32

// Keys are the secrets of one installation.
type Keys struct {
	// Signing signs and verifies local tokens.
	Signing []byte
	// Store encrypts the embedded server's files.
	Store []byte
	// Master wraps the users' keys. The newest comes first; the others only unwrap.
	Master [][]byte
}

// Open reads all the keys. Processes that open a new folder at once get the same ones.
func Open(dir string) (keys *Keys, err error) {
	if err := refuseOverData(dir, "master", "store", "signing"); err != nil {
		return nil, err
	}
	keys = &Keys{}
	keys.Signing, err = Signing(dir)
	if err != nil {
		return nil, err
	}
	keys.Store, err = single(dir, "store")
	if err != nil {
		return nil, err
	}
	keys.Master, _, err = load(dir, "master")
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// Signing reads only the key that tokens need.
func Signing(dir string) ([]byte, error) {
	if err := refuseOverData(dir, "signing"); err != nil {
		return nil, err
	}
	return single(dir, "signing")
}

// ExistingSigning is like Signing, but makes no key: without one its error is [fs.ErrNotExist].
func ExistingSigning(dir string) ([]byte, error) { return Existing(dir, "signing") }

func file(dir, name string) string { return filepath.Join(dir, "keys", name+".key") }

func variable(name string) string { return "TURNFOLD_" + strings.ToUpper(name) + "_KEY" }

func single(dir, name string) ([]byte, error) {
	keys, source, err := load(dir, name)
	if err != nil {
		return nil, err
	}
	if len(keys) > 1 {
		return nil, fmt.Errorf("%s holds %d keys, and takes one", source, len(keys))
	}
	return keys[0], nil
}

func load(dir, name string) (keys [][]byte, source string, err error) {
	source = variable(name)
	text := os.Getenv(source)
	if text == "" {
		source = file(dir, name)
		fresh := make([]byte, Size)
		_, _ = rand.Read(fresh) // never fails
		data, err := ReadOrCreate(source, []byte(hex.EncodeToString(fresh)+"\n"))
		if err != nil {
			return nil, source, fmt.Errorf("cannot open the %s key: %w", name, err)
		}
		text = string(data)
	}
	const byteOrderMark = '\uFEFF'
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == byteOrderMark || unicode.IsSpace(r) }) {
		key, err := hex.DecodeString(field)
		if err != nil {
			key, err = base64.StdEncoding.DecodeString(field)
		}
		if err != nil || len(key) != Size {
			return nil, source, fmt.Errorf("%s: key %d is not %d bytes in hex or base64; restore it, or make a new one with `openssl rand -hex %[3]d`", source, len(keys)+1, Size)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, source, fmt.Errorf("%s is empty; restore it from a backup", source)
	}
	return keys, source, nil
}

// ReadOrCreate returns a private file's content, first writing initial if there
// is no such file. The file appears whole and durable, or not at all, and of
// several racing writers one wins.
func ReadOrCreate(path string, initial []byte) ([]byte, error) {
	if data, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(dir, ".new-*")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(initial)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	// Unlike a rename, a link never replaces the winner's file.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := syncDir(dir); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
