package state

import (
	"slices"
	"strings"
)

// MarkUnsaved makes the next [User.Save] return every piece, and delete those of stored
// that the user does not have. It is for a store that lost or holds other pieces.
func (u *User) MarkUnsaved(stored []string) {
	ofTranscript := func(name string) bool { return strings.HasPrefix(name, "t") }
	u.pieces = slices.DeleteFunc(slices.Clone(stored), ofTranscript)
	u.transcript.Supersede(slices.DeleteFunc(slices.Clone(stored), func(name string) bool { return !ofTranscript(name) }))
	u.transcript.MarkUnsaved()
	u.memory.MarkUnsaved()
	for _, piece := range u.results.pieces {
		piece.saved = false
	}
}

// SkipTo makes sure that no event number up to seq is used again, after entries were lost.
func (u *User) SkipTo(seq uint64) { u.seq = max(u.seq, seq) }
