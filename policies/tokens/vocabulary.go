package tokens

import (
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/tiktoken-go/tokenizer/codec"
)

const (
	// rankBits holds any rank, and indexes a table that stays under half full.
	rankBits = 19
	rankMask = 1<<rankBits - 1
	noRank   = math.MaxUint32
)

// vocabulary gives the rank of a token: the order in which it is merged. It
// holds no pointers, so the garbage collector never walks it.
type vocabulary struct {
	// text is all tokens by rank, each running from its start to the next one's.
	text   []byte
	starts []uint32
	// A slot is 0, or the top of a token's hash above its rank plus one.
	slots []uint32
	seed  maphash.Seed
}

// readVocabulary copies the library's tokens, whose ranks run from 0 without a gap.
func readVocabulary(library *codec.Codec) *vocabulary {
	v := &vocabulary{starts: make([]uint32, 1, 1<<rankBits/2), slots: make([]uint32, 1<<rankBits), seed: maphash.MakeSeed()}
	for rank := uint32(0); ; rank++ {
		token, err := library.Decode([]uint{uint(rank)})
		if err != nil {
			return v
		}
		v.text = append(v.text, token...)
		v.starts = append(v.starts, uint32(len(v.text)))
		slot, tag := v.place(token)
		for v.slots[slot] != 0 {
			slot = (slot + 1) & rankMask
		}
		v.slots[slot] = tag | (rank + 1)
	}
}

func (v *vocabulary) place(token string) (slot, tag uint32) {
	hash := uint32(maphash.String(v.seed, token))
	return hash & rankMask, hash &^ rankMask
}

func (v *vocabulary) rank(token string) uint32 {
	for slot, tag := v.place(token); v.slots[slot] != 0; slot = (slot + 1) & rankMask {
		if held := v.slots[slot]; held&^rankMask == tag {
			if rank := held&rankMask - 1; string(v.text[v.starts[rank]:v.starts[rank+1]]) == token {
				return rank
			}
		}
	}
	return noRank
}

// count returns the tokens of one piece. Starting from single bytes, it keeps
// joining the two neighbours that form the token of lowest rank, the leftmost
// first, until no two form a token.
func (v *vocabulary) count(piece string) int {
	if v.rank(piece) != noRank {
		return 1
	}
	const usualPiece = 32
	size := len(piece)
	// A part is known by the offset at which it starts.
	type part struct{ previous, next int32 }
	leaves := 1 << bits.Len(uint(size-1))
	parts, pairs := make([]part, usualPiece), make(tournament, 2*usualPiece)
	if size > usualPiece {
		parts, pairs = make([]part, size), make(tournament, 2*leaves)
	}
	pairs = pairs[:2*leaves]
	rankAt := func(start int32) uint32 {
		if next := parts[start].next; int(next) < size {
			return v.rank(piece[start:parts[next].next])
		}
		return noRank
	}
	for i := range int32(size) {
		parts[i] = part{i - 1, i + 1}
	}
	pairs.fill(size, rankAt)

	for count := size; ; count-- {
		start, ok := pairs.best()
		if !ok {
			return count
		}
		joined := parts[start].next
		parts[start].next = parts[joined].next
		if next := parts[start].next; int(next) < size {
			parts[next].previous = start
		}
		pairs.set(joined, noRank)
		pairs.set(start, rankAt(start))
		if previous := parts[start].previous; previous >= 0 {
			pairs.set(previous, rankAt(previous))
		}
	}
}

// tournament is a binary tree in which each node holds the least of its two
// children, and each leaf a rank above its offset. It finds the next pair to
// join without a scan, which would be quadratic in a very long word.
type tournament []uint64

func (t tournament) fill(size int, rankAt func(offset int32) uint32) {
	leaves := t[len(t)/2:]
	for i := range leaves {
		leaves[i] = math.MaxUint64
		if i < size {
			leaves[i] = uint64(rankAt(int32(i)))<<32 | uint64(i)
		}
	}
	for i := len(t)/2 - 1; i > 0; i-- {
		t[i] = min(t[2*i], t[2*i+1])
	}
}

func (t tournament) best() (offset int32, ok bool) {
	return int32(t[1]), t[1]>>32 != noRank
}

func (t tournament) set(offset int32, rank uint32) {
	i := len(t)/2 + int(offset)
	for least := uint64(rank)<<32 | uint64(offset); i > 0 && t[i] != least; i /= 2 {
		t[i], least = least, min(least, t[i^1])
	}
}
