package topic

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Keywords is a Bloom filter of the words of a turn or a topic.
type Keywords [64]byte

func (k *Keywords) add(r *reading) {
	for _, word := range r.keywords[:r.keyCount] {
		k[word.hash>>3&63] |= 1 << (word.hash & 7)
		k[word.hash>>12&63] |= 1 << (word.hash >> 9 & 7)
	}
}

// merge adds a turn's words to a topic's. A full filter starts again.
func (k *Keywords) merge(turn *Keywords) {
	set := 0
	for i := 0; i < len(k); i += 8 {
		set += bits.OnesCount64(binary.LittleEndian.Uint64(k[i:]))
	}
	if set > 180 { // any fuller, and one absent word in eight would seem present
		*k = Keywords{}
	}
	for i, b := range turn {
		k[i] |= b
	}
}

func (k *Keywords) has(word keyword) bool {
	return k[word.hash>>3&63]>>(word.hash&7)&(k[word.hash>>12&63]>>(word.hash>>9&7))&1 != 0
}

// wordSet holds some of a turn's keywords, one bit for each.
type wordSet uint64

// among returns the turn's keywords that are in the filter.
func (r *reading) among(k *Keywords) (set wordSet) {
	for i, word := range r.keywords[:r.keyCount] {
		if k.has(word) {
			set |= 1 << i
		}
	}
	return set
}

// weight returns the total weight of the keywords in the set, the greatest, and the total of the proper names.
func (r *reading) weight(set wordSet) (total, greatest, proper int32) {
	for set &= 1<<r.keyCount - 1; set != 0; set &= set - 1 {
		word := &r.keywords[bits.TrailingZeros64(uint64(set))]
		total, greatest = total+word.weight, max(greatest, word.weight)
		if word.proper {
			proper += word.weight
		}
	}
	return total, greatest, proper
}

// share returns the part of the turn's weight that is in the set.
func (r *reading) share(set wordSet) float64 {
	total, _, _ := r.weight(set)
	return float64(total) / float64(r.substance+10)
}

// Identifiers holds fingerprints of order numbers and the like: the first one seen and the latest.
type Identifiers [maxIdentifiers]uint16

func (ids *Identifiers) has(id uint16) bool { return id != 0 && slices.Contains(ids[:], id) }

func (ids *Identifiers) add(id uint16) {
	switch {
	case id == 0 || ids.has(id):
	case ids[0] == 0:
		ids[0] = id
	default:
		copy(ids[2:], ids[1:])
		ids[1] = id
	}
}

func (ids *Identifiers) shares(r *reading) bool {
	return slices.ContainsFunc(r.identifiers[:], ids.has)
}
