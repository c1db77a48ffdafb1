package recall

import (
	"encoding/binary"
	"math/bits"

	"github.com/turnfold/turnfold/policies/embedding"
)

const (
	sketchBits = 128
	// lengthyHandicap keeps long answers from filling the shortlist.
	lengthyHandicap = 8
)

// sketch holds the signs of a vector's first 128 dimensions. Close vectors
// differ in few bits, so sketches shortlist without reading any vector.
type sketch [2]uint64

func sketchOf(vector embedding.Vector) (s sketch) {
	var head [sketchBits]byte
	copy(head[:], recast[byte](vector))
	for i := range sketchBits / 8 {
		// The product gathers the top bits of eight bytes in its own top byte.
		signs := (binary.LittleEndian.Uint64(head[8*i:]) & 0x8080808080808080) * 0x0002040810204081 >> 56
		s[i/8] |= signs << (i % 8 * 8)
	}
	return s
}

// nearest offers the memories to r.best by how close their sketches are to the query's.
func (r *search) nearest() {
	q, sketches := sketchOf(r.query.Vector), r.sketches
	within := sketchBits / 2 // no closer than chance beyond this
	for i := len(sketches) - 1; i >= 0; i-- {
		s := &sketches[i]
		distance := bits.OnesCount64(s[0]^q[0]) + bits.OnesCount64(s[1]^q[1])
		if distance >= within {
			continue
		}
		if r.memories[i].is(lengthy) && !r.intent.quotes {
			distance += lengthyHandicap
		}
		if distance < within && r.sameModel(r.memories[i].latest) {
			r.best.offer(int32(i), float64(-distance))
			if r.best.full() {
				within = int(-r.best.worst())
			}
		}
	}
}
