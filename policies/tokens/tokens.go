// Package tokens counts and cuts text by the tokens of OpenAI's o200k_base and
// cl100k_base encodings, exactly and offline.
//
// An encoding first splits text into pieces of about a word and then merges
// the bytes of each piece on its own. The count of a piece is remembered, so
// only a word that is new to the process is merged. Text such as <|endoftext|>
// counts as the plain text that it is.
//
// Only the vocabularies come from the tokenizer library. Its own split is many
// times slower, can take minutes on a megabyte of awkward text, and miscounts
// DEL and blank lines that hold spaces.
package tokens

import (
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/tiktoken-go/tokenizer/codec"
)

// The encodings that New knows.
const (
	O200kBase  = "o200k_base"
	Cl100kBase = "cl100k_base"
)

const (
	cacheSlots = 1 << 17
	countMask  = 0xff
)

// Counter counts the tokens of one encoding. It is safe for concurrent use.
type Counter struct {
	vocabulary *vocabulary
	// pieceLen gives the length of the first piece of a non-empty text.
	pieceLen func(string) int
	seed     maphash.Seed
	// A slot holds a piece's hash with its count in the low byte, so the cache
	// needs no lock and keeps nobody's words. The seed is random, which leaves
	// no way to craft a collision; by chance one takes 2^47 misses.
	cache []atomic.Uint64
}

// Each vocabulary is loaded on first use. Naming the two constructors here
// lets the linker drop the library's other vocabularies.
var (
	o200k  = sync.OnceValue(func() *Counter { return newCounter(codec.NewO200kBase(), o200kPieceLen) })
	cl100k = sync.OnceValue(func() *Counter { return newCounter(codec.NewCl100kBase(), cl100kPieceLen) })
)

// New returns the process's shared counter for the named encoding.
func New(name string) (*Counter, error) {
	switch name {
	case O200kBase:
		return o200k(), nil
	case Cl100kBase:
		return cl100k(), nil
	}
	return nil, fmt.Errorf("unknown tokenizer %q: use %s or %s, with a safety margin for other models", name, O200kBase, Cl100kBase)
}

func newCounter(library *codec.Codec, pieceLen func(string) int) *Counter {
	return &Counter{vocabulary: readVocabulary(library), pieceLen: pieceLen, seed: maphash.MakeSeed(), cache: make([]atomic.Uint64, cacheSlots)}
}

// Count returns the number of tokens in s.
func (c *Counter) Count(s string) int {
	total := 0
	for s != "" {
		n := c.pieceLen(s)
		total += c.countPiece(s[:n])
		s = s[n:]
	}
	return total
}

func (c *Counter) countPiece(piece string) int {
	if len(piece) == 1 {
		return 1
	}
	if len(piece) > countMask {
		return c.vocabulary.count(piece)
	}
	hash := maphash.String(c.seed, piece)
	tag := hash &^ countMask
	// Two slots a piece, so that two common words never keep evicting each other.
	first, second := &c.cache[hash%cacheSlots], &c.cache[hash%cacheSlots^1]
	held := first.Load()
	if held&^countMask == tag {
		return int(held & countMask)
	}
	if other := second.Load(); other&^countMask == tag {
		return int(other & countMask)
	}
	count := c.vocabulary.count(piece)
	if held != 0 {
		second.Store(held)
	}
	first.Store(tag | uint64(count))
	return count
}
