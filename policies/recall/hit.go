package recall

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

// maxSources is how many of a repeat's latest mentions a search names.
const maxSources = 8

// Hit is a memory as a search returns it.
type Hit struct {
	ID       string // stays the same when the memory is said again
	Text     string
	Speaker  string
	FromUser bool
	Score    float64   // relevance from 0 to 1; 0 outside a search
	Time     time.Time // when it was last said
	Session  uint64    // the episode in which it was last said
	// SourceIDs are the turns that it came from, oldest first.
	SourceIDs []string
}

func memoryID(hash uint64) string {
	var buffer [16]byte
	return string(strconv.AppendUint(append(buffer[:0], 'm'), hash>>8, 36))
}

// key identifies a turn that belongs to no memory.
func (t *turn) key() uint64 { return words.Mix(xxhash.Sum64String(t.sourceID), uint64(t.time)) }

// hit describes the turn alone.
func (t *turn) hit() Hit { return t.describe(t.key(), []string{t.sourceID}) }

func (t *turn) describe(id uint64, sources []string) Hit {
	return Hit{ID: memoryID(id), Text: t.text, Speaker: t.speaker, FromUser: t.fromUser, Time: t.when(), Session: t.session, SourceIDs: sources}
}

// merged describes a memory by its latest mention, naming at most limit of its
// mentions. A bare answer comes with its question, without which it says nothing.
func (s *Store) merged(m int32, limit int) Hit {
	x := s.index
	latest := x.memories[m].latest
	var sources []string
	for i := latest; i != none && len(sources) < limit; i = x.links[i].earlier {
		sources = append(sources, s.turns[i].sourceID)
	}
	slices.Reverse(sources)
	hit := s.turns[latest].describe(x.memories[m].key, slices.Compact(sources))
	if x.memories[m].is(bareAnswer) {
		question := &s.turns[x.links[latest].previous]
		hit.Text = "(asked: " + question.text + ") " + hit.Text
		hit.SourceIDs = slices.Insert(hit.SourceIDs, len(hit.SourceIDs)-1, question.sourceID)
	}
	return hit
}

// hitOf describes a match, with its passages in the order in which they were said.
func (s *Store) hitOf(m match) Hit {
	hit := s.merged(s.index.links[m.at].memory, maxSources)
	if len(m.more) > 0 {
		var texts []string
		for _, at := range slices.Sorted(slices.Values(append(m.more, m.at))) {
			texts = append(texts, s.turns[at].text)
		}
		hit.Text = strings.Join(texts, " … ")
	}
	return hit
}

// Mention is one turn behind a memory.
type Mention struct {
	Session  uint64
	SourceID string
}

// Mentions returns the turns behind the ID of a Hit from Search or All, oldest
// first, or nil if there is no such memory.
func (s *Store) Mentions(id string) []Mention {
	x := s.indexed()
	var mentions []Mention
	for i, l := range x.links {
		t := &s.turns[i]
		key := t.key()
		if l.memory != none {
			key = x.memories[l.memory].key
		}
		if memoryID(key) == id {
			mentions = append(mentions, Mention{t.session, t.sourceID})
		}
	}
	return slices.Compact(mentions)
}
