package diskcache

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
)

func put(t *testing.T, c *Cache, user byte, value []byte) {
	t.Helper()
	if err := c.Put([]Entry{{keyring.Ref{user}, value}}); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheNewestValueIsTakenAndOnlyOnce(t *testing.T) {
	c := New(t.TempDir(), 40)
	defer c.Clear()
	put(t, c, 1, []byte("the older"))
	put(t, c, 1, []byte("the newer"))
	if first, second := c.Take(keyring.Ref{1}), c.Take(keyring.Ref{1}); string(first) != "the newer" || second != nil {
		t.Errorf("got %q, then %q", first, second)
	}
}

func TestAFullCacheLosesItsOldestValues(t *testing.T) {
	const users, kept = 20, 8
	dir := t.TempDir()
	c := New(dir, kept*5)
	for user := range byte(users) {
		put(t, c, user, bytes.Repeat([]byte{user}, 5))
	}
	put(t, c, users, make([]byte, 100))
	for user := range byte(users + 1) {
		var want []byte
		if user >= users-kept && user < users {
			want = bytes.Repeat([]byte{user}, 5)
		}
		if got := c.Take(keyring.Ref{user}); !bytes.Equal(got, want) {
			t.Errorf("user %d has %v, want %v", user, got, want)
		}
	}
	c.Clear()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestAFolderThatCannotBeWrittenIsAnErrorAndHoldsNothing(t *testing.T) {
	c := New(filepath.Join(t.TempDir(), "missing"), 1000)
	if err := c.Put([]Entry{{keyring.Ref{1}, []byte("value")}}); err == nil || c.Take(keyring.Ref{1}) != nil {
		t.Errorf("got %v", err)
	}
}
