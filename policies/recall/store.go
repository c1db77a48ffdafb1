// Package recall is one user's long-term memory: the turns that have left the
// window, and a search over them that joins words, embeddings and context.
//
// The only state is the list of turns, oldest first. Which of them repeat each
// other, and all that makes a search quick, is an index derived from that list
// when it is first needed. Forgetting is therefore exact, and a Store answers
// the same after Load as before it.
package recall

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

// maxStoredBytes bounds a user's stored turns whatever their number.
const maxStoredBytes = 32 << 20

// Item is a turn to remember. Its text must already be redacted.
type Item struct {
	Text     string
	Speaker  string // the message's name, if it has one
	FromUser bool
	Time     time.Time
	SourceID string
	Session  uint64           // tells episodes apart: each opening of a session has its own value
	Vector   embedding.Vector // kept, not copied; may be nil
	Model    string           // the embedder that made Vector
	// Local, if set, gives each passage of a long turn a vector of its own, and
	// makes the vector of a turn again without the placeholders of names.
	Local embedding.Local
}

// turn is a stored turn, or one passage of a long one.
type turn struct {
	text, speaker, sourceID, model string
	vector                         embedding.Vector
	time                           int64 // Unix milliseconds
	session                        uint64
	serial                         uint32 // rises along the list and places the turn in a piece
	fromUser                       bool
	afterGap                       bool // the turn before it in its session was evicted
}

// storedBytes is an upper bound on the turn's encoded size.
func (t *turn) storedBytes() int {
	const framing = 48
	return framing + len(t.text) + len(t.speaker) + len(t.sourceID) + len(t.model) + len(t.vector)
}

// continues reports whether t is a later passage of the same turn as other.
func (t *turn) continues(other *turn) bool {
	return t.time == other.time && t.session == other.session && t.sourceID == other.sourceID && t.fromUser == other.fromUser && t.sourceID != ""
}

func (t *turn) when() time.Time { return time.UnixMilli(t.time).UTC() }

// Store holds one user's memories. The zero value is empty and ready to use.
// No method, Search included, is safe for concurrent use.
type Store struct {
	turns  []turn
	bytes  int   // the sum of storedBytes
	oldest int64 // the earliest time of any turn
	pieces []piece
	index  *index // nil until needed, and again after a removal
}

// Add remembers a turn. If the store then holds more than limit turns, it
// drops an eighth of them, the least useful first.
func (s *Store) Add(item Item, limit int) {
	text := strings.TrimSpace(item.Text)
	if text == "" || limit <= 0 {
		return
	}
	t := turn{
		text: text, speaker: item.Speaker, sourceID: item.SourceID, model: item.Model, vector: item.Vector,
		time: item.Time.UnixMilli(), session: item.Session, fromUser: item.FromUser,
	}
	if len(text) <= maxPassageBytes {
		if plain := words.WithoutNames(text); plain != text && item.Local != nil {
			t.vector, t.model = item.Local.Vector(plain), item.Local.Model()
		}
		s.append(t)
	} else {
		for _, passage := range passages(text) {
			t.text = strings.Clone(passage)
			if item.Local != nil {
				t.vector, t.model = item.Local.Vector(words.WithoutNames(passage)), item.Local.Model()
			}
			s.append(t)
		}
	}
	if len(s.turns) > limit {
		s.evict(len(s.turns) - limit + limit/8)
	}
	for s.bytes > maxStoredBytes {
		s.evict(len(s.turns)/8 + 1)
	}
}

func (s *Store) append(t turn) {
	if n := len(s.turns); n > 0 {
		t.serial = s.turns[n-1].serial + 1
	}
	s.count(&t)
	s.turns = append(s.turns, t)
	s.placeNewest()
}

// count adds a turn to the running totals.
func (s *Store) count(t *turn) {
	if s.bytes == 0 || t.time < s.oldest {
		s.oldest = t.time
	}
	s.bytes += t.storedBytes()
}

// evict drops n turns: small talk and what lies between the first and the last
// mention of a repeat, then the oldest.
func (s *Store) evict(n int) {
	x := s.indexed()
	doomed := make([]bool, len(s.turns))
	doom := func(i int) {
		doomed[i] = true
		n--
		s.markGapAfter(i)
	}
	for i := 0; i < len(s.turns) && n > 0; i++ {
		if l := x.links[i]; l.memory == none || l.earlier != none && int(x.memories[l.memory].latest) != i {
			doom(i)
		}
	}
	for i := 0; n > 0; i++ {
		if !doomed[i] {
			doom(i)
		}
	}
	s.remove(func(i int) bool { return doomed[i] })
}

// remove drops the turns at the positions for which doomed is true.
func (s *Store) remove(doomed func(i int) bool) {
	kept := 0
	s.bytes = 0
	for i := range s.turns {
		if doomed(i) {
			s.touch(s.turns[i].serial)
			s.index = nil
			continue
		}
		s.count(&s.turns[i])
		s.turns[kept] = s.turns[i]
		kept++
	}
	clear(s.turns[kept:])
	s.turns = s.turns[:kept]
	if kept <= cap(s.turns)/4 {
		s.turns = append([]turn(nil), s.turns...)
	}
}

// Forget drops all that one episode added. What another episode also
// said stays, with that episode's wording, time and source.
func (s *Store) Forget(session uint64) {
	s.remove(func(i int) bool { return s.turns[i].session == session })
}

// ForgetTurns drops the turns that match, and returns how many turns and passages that was.
func (s *Store) ForgetTurns(match func(session uint64, sourceID string) bool) (removed int) {
	before := len(s.turns)
	s.remove(func(i int) bool {
		t := &s.turns[i]
		if !match(t.session, t.sourceID) {
			return false
		}
		s.markGapAfter(i)
		return true
	})
	return before - len(s.turns)
}

// markGapAfter keeps the turn that follows position i from being read as the
// answer to an earlier question once the turn at i is gone.
func (s *Store) markGapAfter(i int) {
	for next := i + 1; next < min(len(s.turns), i+1+neighbourReach); next++ {
		if t := &s.turns[next]; t.session == s.turns[i].session {
			t.afterGap = true
			s.touch(t.serial)
			return
		}
	}
}

// Rewrite replaces each turn's text with what change returns for it. Vectors
// stay as they are, and only the turns that changed are saved again.
func (s *Store) Rewrite(change func(text string) string) {
	for i := range s.turns {
		t := &s.turns[i]
		if text := change(t.text); text != t.text {
			s.bytes += len(text) - len(t.text)
			t.text = text
			s.touch(t.serial)
			s.index = nil
		}
	}
}

// Expire drops the turns from before the given time and returns them.
func (s *Store) Expire(before time.Time) []Hit {
	limit := before.UnixMilli()
	if s.Empty() || s.oldest >= limit {
		return nil
	}
	var expired []Hit
	s.remove(func(i int) bool {
		t := &s.turns[i]
		if t.time < limit {
			expired = append(expired, t.hit())
		}
		return t.time < limit
	})
	return expired
}

// Oldest returns the time of the oldest turn, to the millisecond, or the zero
// time if there is none.
func (s *Store) Oldest() time.Time {
	if s.Empty() {
		return time.Time{}
	}
	return time.UnixMilli(s.oldest).UTC()
}

// Reembed gives a vector by this embedder to each turn that another one made.
func (s *Store) Reembed(embedder embedding.Local) {
	model := embedder.Model()
	for i := range s.turns {
		if t := &s.turns[i]; t.model != model {
			s.bytes -= t.storedBytes()
			t.vector, t.model = embedder.Vector(words.WithoutNames(t.text)), model
			s.bytes += t.storedBytes()
			s.touch(t.serial)
			s.index = nil
		}
	}
}

// All returns everything held, oldest first, with repeats merged.
func (s *Store) All() []Hit {
	x := s.indexed()
	var all []Hit
	for i, link := range x.links {
		switch {
		case link.memory == none:
			all = append(all, s.turns[i].hit())
		case int(x.memories[link.memory].latest) == i:
			all = append(all, s.merged(link.memory, len(s.turns)))
		}
	}
	return all
}

// Len returns the number of memories that a search can find. Repeats count
// once, and small talk does not count.
func (s *Store) Len() int { return len(s.indexed().memories) }

// Empty reports whether nothing at all is held. Unlike Len, it builds no index.
func (s *Store) Empty() bool { return len(s.turns) == 0 }

// Size estimates the bytes of heap held.
func (s *Store) Size() int {
	size := s.bytes + cap(s.turns)*int(unsafe.Sizeof(turn{}))
	if s.index != nil {
		size += s.index.size()
	}
	return size
}

// position returns where the turn with this serial is or would be.
func (s *Store) position(serial uint32) int {
	i, _ := slices.BinarySearchFunc(s.turns, serial, func(t turn, serial uint32) int { return cmp.Compare(t.serial, serial) })
	return i
}
