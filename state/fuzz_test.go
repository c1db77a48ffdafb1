package state_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/turnfold/turnfold/state"
)

// seed adds the records of a busy user, and those of format 1 whose names match.
func seed(f *testing.F, format1 string, records func(*chat) [][]byte) {
	c := newChat(f, desk)
	c.says("Refund to ayu@example.com", with{"id": "u", "profile": with{"tone": "formal"}})
	c.calls(call("a", "refund", `{"to":"[EMAIL_1]"}`), call("b", "lookup", "{}"))
	c.result("b", rows(2000))
	c.person("On it.")
	for _, record := range records(c) {
		f.Add(record)
	}
	paths, _ := filepath.Glob("testdata/format1/" + format1)
	for _, path := range paths {
		record, err := os.ReadFile(path)
		c.check(err)
		f.Add(record)
	}
}

func FuzzDecodeEntry(f *testing.F) {
	seed(f, "entry*", func(c *chat) [][]byte { return c.entries })
	f.Fuzz(func(t *testing.T, stored []byte) {
		if entry, err := state.DecodeEntry(stored); err == nil {
			if _, err := state.DecodeEntry(entry.Append(nil)); err != nil {
				t.Errorf("an entry that was read cannot be read again: %v", err)
			}
		}
	})
}

func FuzzLoad(f *testing.F) {
	seed(f, "root*", func(c *chat) [][]byte {
		root, _ := c.user.Save()
		return [][]byte{root}
	})
	f.Fuzz(func(t *testing.T, stored []byte) {
		if u, err := state.Load(stored); err == nil && len(u.Pieces()) == 0 {
			again, _ := u.Save()
			if _, err := state.Load(again); err != nil {
				t.Errorf("a root that was read cannot be read again: %v", err)
			}
		}
	})
}

func FuzzSetOriginals(f *testing.F) {
	seed(f, "originals*", func(c *chat) [][]byte { return [][]byte{c.user.Originals()} })
	f.Fuzz(func(t *testing.T, stored []byte) {
		if u := state.NewUser("ayu", 0); u.SetOriginals(stored) == nil {
			if err := u.SetOriginals(u.Originals()); err != nil {
				t.Errorf("originals that were read cannot be read again: %v", err)
			}
		}
	})
}

func TestFormat1RecordsReadAsTheyWereWritten(t *testing.T) {
	read := func(name string) []byte {
		record, err := os.ReadFile("testdata/format1/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return record
	}
	c := newChat(t, shop)
	entry, err := state.DecodeEntry(read("entry"))
	c.check(err)
	equal(t, "entry", entry.EarlierFold() && entry.UserID == "ayu" && entry.Command.Role == "user" && entry.Sender.Role != "", true)
	c.user, err = state.Load(read("root"))
	c.check(err)
	c.check(c.user.SetOriginals(read("originals")))
	has(t, c.export(), "[EMAIL_", "@example.com")
}
