package topic

import (
	_ "embed"
	"encoding/binary"
	"math"

	"github.com/tphakala/simd/i16"
)

// The shape and the fixed-point scales, which detector.py shares.
const (
	mannerWidth = 16
	inputWidth  = 96 // three manners, the measures, a bias and padding
	hiddenWidth = 64

	inputOne  = 256
	weightOne = 2048
	cueOne    = 64
)

// networkFile is written by policies/embedding/train/detector.py: four bytes that name the built-in
// model it was fitted on, the weights, and the cue table.
//
//go:embed network.bin
var networkFile []byte

type weights struct {
	Embedder [4]byte
	Hidden   [hiddenWidth][inputWidth]int16
	Output   [2][hiddenWidth + 1]int16 // opens, returns
}

var network, cueTable = func() (*weights, []byte) {
	w := new(weights)
	n, err := binary.Decode(networkFile, binary.LittleEndian, w)
	if err != nil || len(networkFile)-n != cueRows*mannerWidth {
		panic("topic: network.bin does not fit network.go")
	}
	return w, networkFile[n:]
}()

// Manner sums up how a turn is worded: as an opening, a follow-up, a question, a farewell and so on.
// The network chose the meaning of each value, which runs from -1 (as 1) to 1 (as 255); 0 is no turn.
type Manner [mannerWidth]byte

func mannerOf(cues []uint16) (manner Manner) {
	const low = 0x00FF00FF00FF00FF
	var lanes [mannerWidth / 8][2]uint64 // four sums in each, of bytes offset by 128
	for _, cue := range cues {
		row := cueTable[int(cue)*mannerWidth:][:mannerWidth]
		for i := range lanes {
			x := binary.LittleEndian.Uint64(row[8*i:])
			lanes[i][0] += x & low
			lanes[i][1] += x >> 8 & low
		}
	}
	scale := 127.0 / cueOne / math.Sqrt(float64(len(cues)))
	for i := range manner {
		sum := int(uint16(lanes[i/8][i%2]>>(i%8/2*16))) - 128*len(cues)
		manner[i] = byte(128 + max(-127, min(127, int(float64(sum)*scale))))
	}
	return manner
}

// predict returns the chances that the turn opens a topic and that it returns to the candidate.
func (t *Tracker) predict(e *Evidence, r *reading) (opens, returns float64) {
	var buffer [inputWidth]int16
	input := buffer[:0]
	for _, manner := range [...]Manner{mannerOf(r.cueList()), t.Asked.Manner, t.Answered.Manner} {
		for _, value := range manner {
			if value == 0 {
				value = 128
			}
			input = append(input, (int16(value)-128)*inputOne/127)
		}
	}
	for _, measure := range e.Measures {
		input = append(input, int16(measure*inputOne))
	}
	buffer[len(input)] = inputOne

	var logits [2]int64
	for i := range network.Hidden {
		value := int64(max(0, i16.DotProduct(network.Hidden[i][:], buffer[:])))
		logits[0] += value * int64(network.Output[0][i])
		logits[1] += value * int64(network.Output[1][i])
	}
	odds := func(i int) float64 {
		const one = inputOne * weightOne
		return exp(float64(logits[i]+one*int64(network.Output[i][hiddenWidth])) / (one * weightOne))
	}
	opens = odds(0)
	if e.Candidate != 0 {
		returns = odds(1)
	}
	total := 1 + opens + returns
	return opens / total, returns / total
}

// exp stands in for math.Exp, whose last digits differ between CPUs.
func exp(x float64) float64 {
	y := 1 + float64(max(-40, min(40, x))/4096)
	for range 12 {
		y = float64(y * y)
	}
	return y
}
