package keyfile_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

func TestRacingOpensAgreeOnPrivateKeys(t *testing.T) {
	dir := t.TempDir()
	if _, err := keyfile.ExistingSigning(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before the first use: %v", err)
	}
	all := make([]*keyfile.Keys, 8)
	var opens sync.WaitGroup
	for i := range all {
		opens.Go(func() { all[i], _ = keyfile.Open(dir) })
	}
	opens.Wait()
	for _, keys := range all {
		if keys == nil || !reflect.DeepEqual(keys, all[0]) || bytes.Equal(keys.Signing, keys.Store) {
			t.Fatalf("got %v and %v", keys, all[0])
		}
	}
	files, _ := filepath.Glob(filepath.Join(dir, "keys", "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || len(files) != 3 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s of %v: %v, %v", file, files, info, err)
		}
	}
}

func TestAVariableReplacesItsFile(t *testing.T) {
	dir, older := t.TempDir(), bytes.Repeat([]byte{7}, keyfile.Size)
	t.Setenv("TURNFOLD_MASTER_KEY", strings.Repeat("AB", keyfile.Size)+", "+base64.StdEncoding.EncodeToString(older)+"\r\n")
	keys, err := keyfile.Open(dir)
	if err != nil || len(keys.Master) != 2 || keys.Master[0][0] != 0xAB || !bytes.Equal(keys.Master[1], older) {
		t.Fatalf("got %v, %v", keys, err)
	}
	if _, err := os.Stat(filepath.Join(dir, "keys", "master.key")); err == nil {
		t.Error("a master key was written")
	}
}

func TestADamagedKeyIsReportedAndKept(t *testing.T) {
	for _, content := range []string{"", "hunter2"} {
		dir := t.TempDir()
		file := filepath.Join(dir, "keys", "store.key")
		if _, err := keyfile.ReadOrCreate(file, []byte(content)); err != nil {
			t.Fatal(err)
		}
		_, err := keyfile.Open(dir)
		if kept, _ := os.ReadFile(file); err == nil || !strings.Contains(err.Error(), file) || strings.Contains(err.Error(), "hunter2") || string(kept) != content {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
