package recall

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

const (
	// none stands for no turn or memory.
	none = -1
	// neighbourReach is how far back a turn's predecessor is looked for when
	// several sessions interleave.
	neighbourReach = 64
	// segmentTurns bounds a segment: the stretch of an episode whose turns lend each other their terms.
	segmentTurns = 32
	// maxSpeakers bounds the names that a query can pick a speaker by.
	maxSpeakers = 32
	// lengthyBytes is the size above which an assistant's turn is an explanation and no longer a remark.
	lengthyBytes = maxPassageBytes / 2
)

// memory is a turn together with its repeats.
type memory struct {
	key     uint64 // hash of the speaker and the wording
	latest  int32  // position of its latest mention
	segment int32  // of that mention
	terms   uint8  // how many distinct terms it has
	speaker uint8  // position in index.speakers, plus 1; 0 if unnamed
	traits  trait
	sides   words.Role // of a life, that it speaks of
}

func (m *memory) is(t trait) bool { return m.traits&t != 0 }

// link places a turn among the others.
type link struct {
	memory         int32 // none for small talk
	previous, next int32 // the nearest passages of the turns around it in its session
	earlier        int32 // the previous mention of its memory
	segment        int32
}

// index is all that is derived from the turns. It covers the first len(links).
type index struct {
	links    []link
	memories []memory
	sketches []sketch // by memory
	segments []uint8  // the number of turns in each
	speakers []words.Term
	changes  []int32 // the memories with that trait, oldest first
	postings postings
	terms    int // the sum over memories
}

// indexed brings the index up to date and returns it.
func (s *Store) indexed() *index {
	if s.index == nil {
		n := len(s.turns)
		s.index = &index{links: make([]link, 0, n), memories: make([]memory, 0, n), sketches: make([]sketch, 0, n)}
	}
	x := s.index
	if len(x.links) < len(s.turns) {
		w := workspaces.Get().(*workspace)
		for len(x.links) < len(s.turns) {
			x.add(s.turns[:len(x.links)+1], w)
		}
		w.release()
	}
	return x
}

// add indexes the last of turns.
func (x *index) add(turns []turn, w *workspace) {
	at := int32(len(turns) - 1)
	t := &turns[at]
	l := x.place(turns)
	speaker := x.speakerNumber(t.speaker, w)

	var wording uint64
	w.words, wording = words.Scan(w.words[:0], t.text)
	m := memory{key: words.Mix(wording, xxhash.Sum64String(t.speaker)), latest: at, segment: l.segment, speaker: speaker}
	if t.fromUser {
		m.key = ^m.key
	}
	traits, content, verdict := traitsOf(w.words)
	m.traits = traits
	for i := range w.words {
		m.sides |= w.words[i].Role & words.Sides
	}
	if !t.fromUser {
		m.traits &^= changes | corrects
		if len(t.text) > lengthyBytes || at > 0 && t.continues(&turns[at-1]) {
			m.traits |= lengthy
		}
	}
	if question := x.questionBefore(turns, l); question != nil && !m.is(asks) && (content > 0 || verdict || len(w.words) == 1 && w.words[0].Class == words.Courtesy) &&
		content <= 2 && len(w.words) <= 4 {
		// "Yes" to one question is no repeat of "yes" to another.
		m.key = words.Mix(m.key, question.key)
		m.traits = m.traits&^corrects | bareAnswer
	}
	if content > 0 || m.is(bareAnswer) {
		l.memory, l.earlier = x.mention(m, w.words)
		x.sketches[l.memory] = sketchOf(t.vector)
	}
	x.links = append(x.links, l)
}

// place links the last of turns to its session's previous turn and segment.
func (x *index) place(turns []turn) link {
	at := len(turns) - 1
	l := link{memory: none, previous: none, next: none, earlier: none, segment: none}
	if at > 0 && turns[at].continues(&turns[at-1]) {
		l.previous, l.segment = x.links[at-1].previous, x.links[at-1].segment
		return l
	}
	for i := at - 1; i >= max(0, at-neighbourReach); i-- {
		if turns[i].session == turns[at].session {
			l.previous, x.links[i].next = int32(i), int32(at)
			for passage := i; passage > 0 && turns[passage].continues(&turns[passage-1]); passage-- {
				x.links[passage-1].next = int32(at)
			}
			if segment := x.links[i].segment; x.segments[segment] < segmentTurns {
				l.segment = segment
			}
			break
		}
	}
	if l.segment == none {
		l.segment = int32(len(x.segments))
		x.segments = append(x.segments, 0)
	}
	x.segments[l.segment]++
	return l
}

// questionBefore returns the other side's question that the last of turns follows.
func (x *index) questionBefore(turns []turn, l link) *memory {
	if t := &turns[len(turns)-1]; l.previous == none || t.afterGap || turns[l.previous].fromUser == t.fromUser {
		return nil
	}
	if m := x.links[l.previous].memory; m != none && x.memories[m].is(asks) {
		return &x.memories[m]
	}
	return nil
}

// mention files m as a new memory or as a repeat. It returns the memory's
// position and its previous mention.
func (x *index) mention(m memory, text []words.Word) (position, earlier int32) {
	// Wordings are filed among the terms, which spares each user a second table.
	wording := words.Term(m.key >> 32)
	for _, entry := range x.postings.memories(x.postings.of(wording)) {
		if known := &x.memories[entry.memory()]; known.key == m.key {
			earlier, known.latest, known.segment = known.latest, m.latest, m.segment
			return entry.memory(), earlier
		}
	}
	position = int32(len(x.memories))
	x.postings.add(wording, position, false)
	m.terms = x.addTerms(text, position)
	x.terms += int(m.terms)
	if m.is(changes) {
		x.changes = append(x.changes, position)
	}
	x.memories = append(x.memories, m)
	x.sketches = append(x.sketches, sketch{})
	return position, none
}

// addTerms files a new memory under its terms, and counts the distinct ones.
func (x *index) addTerms(text []words.Word, memory int32) (count uint8) {
	// A short turn is about its speaker even without an "I", which chat often drops.
	const shortTurnWords = 12
	isForeign, isPersonal := words.IsForeign(text), false
	for i := range text {
		word := &text[i]
		if word.Opens {
			isPersonal = len(text) <= shortTurnWords || isForeign || slices.ContainsFunc(sentenceAt(text[i:]), words.Word.IsFirstPerson)
		}
		if word.Class != words.Content {
			continue
		}
		isTold := isPersonal && !word.Asks
		if x.postings.add(word.Term, memory, isTold) && count < 255 {
			count++
		}
		if isReference(word.Text) {
			x.postings.add(numberTerm, memory, isTold)
		}
		if !isForeign {
			continue
		}
		if start, ok := word.Start(); ok {
			x.postings.add(start, memory, isTold)
		}
	}
	return count
}

// sentenceAt returns the sentence that text starts with.
func sentenceAt(text []words.Word) []words.Word {
	end := 1
	for end < len(text) && !text[end].Opens {
		end++
	}
	return text[:end]
}

// numberTerm is filed for each reference, so that "my order number" finds "ORD-7731".
var numberTerm = func() words.Term {
	scanned, _ := words.Scan(nil, "number")
	return scanned[0].Term
}()

// isReference reports whether a word ends in four digits and is no year.
func isReference(word string) bool {
	n := len(word)
	if n < 4 || word[n-1] > '9' || n == 4 && (word[:2] == "19" || word[:2] == "20") {
		return false
	}
	return strings.Trim(word[n-4:], "0123456789") == ""
}

// speakerNumber numbers a speaker by the first word of their name.
func (x *index) speakerNumber(name string, w *workspace) uint8 {
	w.words, _ = words.Scan(w.words[:0], name)
	if len(w.words) == 0 {
		return 0
	}
	i := slices.Index(x.speakers, w.words[0].Term)
	if i < 0 && len(x.speakers) < maxSpeakers {
		i = len(x.speakers)
		x.speakers = append(x.speakers, w.words[0].Term)
	}
	return uint8(i + 1)
}

func (x *index) size() int {
	return int(unsafe.Sizeof(*x)) + bytesOf(x.links) + bytesOf(x.memories) + bytesOf(x.sketches) + bytesOf(x.segments) + bytesOf(x.changes) +
		bytesOf(x.postings.lists) + bytesOf(x.postings.entries)
}

func bytesOf[T any](slice []T) int {
	var element T
	return cap(slice) * int(unsafe.Sizeof(element))
}
