package journal

import (
	"time"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// clockSkew allows for the inbox and the journal having leaders with different clocks.
const clockSkew = time.Second

// format1 has the fields that only commits of format 1 use. No Commit may use their numbers.
type format1 struct {
	OldHeld []struct {
		_    struct{} `cbor:",toarray"`
		User keyring.Ref
		From uint64
	} `cbor:"3,keyasint"`
	OldRecords []struct {
		_          struct{} `cbor:",toarray"`
		User       keyring.Ref
		Generation uint64
		Sealed     []byte
	} `cbor:"5,keyasint"`
}

func (f *format1) upgrade(c *Commit, m store.Message) {
	for _, h := range f.OldHeld {
		c.Held = append(c.Held, Hold{User: h.User, From: h.From})
	}
	for _, r := range f.OldRecords {
		c.Records = append(c.Records, Record{r.User, r.Generation, r.Sealed})
	}
	c.InboxTime = m.Time.Add(clockSkew).UnixNano()
	if c.Inbox > 0 { // an owner has run, so each of these streams has its mark
		c.Written = Writes{Secrets: 1, Sessions: 1, Events: 1}
	}
}
