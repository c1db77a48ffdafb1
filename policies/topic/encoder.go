package topic

import (
	"encoding/binary"
	"math"

	"github.com/tphakala/simd/i8"

	"github.com/turnfold/turnfold/policies/embedding"
)

// The widths and fixed-point scales, which network.py shares.
const (
	mannerWidth = 16
	gistWidth   = 32

	rowOne        = 64 // in the tables of cues and terms
	projectionOne = 64
	gistMemory    = 4 // a topic's gist moves a quarter of the way to each turn's
)

// Manner sums up how a turn is worded: as an opening, a follow-up, a question, a farewell and so on.
// The network chose the meaning of each value, which runs from -1 (as 1) to 1 (as 255); 0 is no turn.
type Manner [mannerWidth]byte

// Gist sums up what a turn or a topic is about. It was fitted so that the turns of one matter point
// the same way even when they share no meaning, as "I lost my card" and "what is your PIN?" do.
// Values are written as in a Manner.
type Gist [gistWidth]byte

// signed reads a value of a Manner or a Gist, from -127 to 127.
func signed(b byte) int32 {
	if b == 0 {
		return 0
	}
	return int32(b) - 128
}

func unsigned(value int32) byte { return byte(128 + max(-127, min(127, value))) }

func (a *analysis) manner() (manner Manner) {
	var sums [mannerWidth]int32
	sumRows(sums[:], cueTable, a.cueList())
	for i, sum := range sums {
		manner[i] = unsigned(sum)
	}
	return manner
}

func (a *analysis) gist() (gist Gist) {
	var sums [gistWidth]int32
	sumRows(sums[:], termTable, a.terms[:a.termCount])
	for i, sum := range sums {
		gist[i] = unsigned(sum + i8.DotProduct(network.Projection[i][:], a.builtin)*127/(projectionOne*embedding.Unit))
	}
	return gist
}

// sumRows adds rows of a table and divides by the root of their number. In sums, 127 stands for 1.
func sumRows(sums []int32, table []byte, rows []uint16) {
	if len(rows) == 0 {
		return
	}
	const low = 0x00FF00FF00FF00FF
	scale := 127.0 / rowOne / math.Sqrt(float64(len(rows)))
	for at := 0; at < len(sums); at += 8 {
		var lanes [2]uint64 // four sums in each, of bytes offset by 128
		for _, row := range rows {
			x := binary.LittleEndian.Uint64(table[int(row)*len(sums)+at:])
			lanes[0] += x & low
			lanes[1] += x >> 8 & low
		}
		for i := range 8 {
			sum := int(uint16(lanes[i%2]>>(i/2*16))) - 128*len(rows)
			sums[at+i] = int32(float64(sum) * scale)
		}
	}
}

// blend moves a topic's gist towards a turn's.
func (g *Gist) blend(turn *Gist) {
	for i := range g {
		sum := signed(g[i])*(gistMemory-1) + signed(turn[i])
		g[i] = unsigned((sum+128*gistMemory+gistMemory/2)/gistMemory - 128) // the offset makes it round to the nearest
	}
}
