package recall

import (
	"math/bits"

	"github.com/turnfold/turnfold/policies/embedding"
)

const sketchBits = 128

// sketch holds the signs of a vector folded to 128 dimensions. Close vectors
// differ in few bits, so sketches shortlist without reading any vector.
type sketch [2]uint64

func sketchOf(vector embedding.Vector) (s sketch) {
	var folded [sketchBits]int16
	for i, value := range vector {
		folded[i%sketchBits] += int16(value)
	}
	for i := range 64 {
		s[0] |= uint64(uint16(folded[i])>>15) << i
		s[1] |= uint64(uint16(folded[i+64])>>15) << i
	}
	return s
}

// nearest offers each memory to the shortlist by how close its sketch is to q.
func nearest(sketches []sketch, q sketch, best *shortlist) {
	within := sketchBits / 2 // no closer than chance beyond this
	for i := len(sketches) - 1; i >= 0; i-- {
		s := &sketches[i]
		if distance := bits.OnesCount64(s[0]^q[0]) + bits.OnesCount64(s[1]^q[1]); distance < within {
			best.offer(int32(i), float64(-distance))
			if best.full() {
				within = int(-best.worst())
			}
		}
	}
}
