package topic

import (
	_ "embed"
	"encoding/binary"
	"math"

	"github.com/tphakala/simd/i16"

	"github.com/turnfold/turnfold/policies/embedding"
)

// The shape and the fixed-point scales, which network.py shares. Inputs are padded to a multiple of 16.
const (
	inputWidth    = 128 // three manners, the turn's measures, four agreements of gists and the current topic's match
	hiddenWidth   = 96
	contextWidth  = 32
	parkedWidth   = 64 // the context and a parked topic's match
	resumingWidth = 32

	valueOne  = 256
	maxValue  = 8 * valueOne
	weightOne = 2048
	gistFloor = 0.05 // keeps a gist of almost nothing from being taken for a direction
)

// networkFile is written by policies/embedding/train/detector.py: four bytes that name the built-in
// model it was fitted on, the weights, the cue table and the term table.
//
//go:embed network.bin
var networkFile []byte

type weights struct {
	Embedder     [4]byte
	Projection   [gistWidth][embedding.Dimensions]int8
	Hidden       [hiddenWidth * inputWidth]int16
	HiddenBias   [hiddenWidth]int16
	Context      [contextWidth * hiddenWidth]int16
	ContextBias  [contextWidth]int16
	Opens        [contextWidth]int16
	OpensBias    int16
	Resuming     [resumingWidth * parkedWidth]int16
	ResumingBias [resumingWidth]int16
	Resumes      [resumingWidth]int16
	ResumesBias  int16
}

var network, cueTable, termTable = func() (*weights, []byte, []byte) {
	w := new(weights)
	n, err := binary.Decode(networkFile, binary.LittleEndian, w)
	termsAt := n + cueRows*mannerWidth
	if err != nil || len(networkFile) != termsAt+termRows*gistWidth {
		panic("topic: network.bin does not fit network.go")
	}
	return w, networkFile[n:termsAt], networkFile[termsAt:]
}()

// predict returns the chances that the turn opens a topic, and that it resumes each parked one from the latest.
func (t *Tracker) predict(e *Evidence, a *analysis) (opens float64, resumes [MaxParked]float64) {
	gist := a.gist()
	turns := [...]gistValues{gist.values(), t.Asked.Gist.values(), t.Answered.Gist.values()}
	var buffer [inputWidth]int16
	input := buffer[:0]
	for _, manner := range [...]Manner{a.manner(), t.Asked.manner(), t.Answered.manner()} {
		for _, value := range manner {
			input = append(input, int16(signed(value)*valueOne/127))
		}
	}
	input = appendMeasures(input, e.Turn[:])
	for i := range turns {
		input = append(input, turns[0].along(&turns[i]))
	}
	input = append(input, turns[2].along(&turns[1]))
	appendMatch(input, e.Topics[0][:], &t.Active.Gist, &turns)

	var hidden [hiddenWidth]int16
	var parked [parkedWidth]int16
	context := parked[:contextWidth]
	layer(hidden[:], buffer[:], network.Hidden[:], network.HiddenBias[:])
	layer(context, hidden[:], network.Context[:], network.ContextBias[:])
	opens = odds(context, network.Opens[:], network.OpensBias)
	total := 1 + opens
	for i := range min(len(t.Earlier), MaxParked) {
		var resuming [resumingWidth]int16
		appendMatch(context, e.Topics[1+i][:], &t.recent(i).Gist, &turns)
		layer(resuming[:], parked[:], network.Resuming[:], network.ResumingBias[:])
		resumes[i] = odds(resuming[:], network.Resumes[:], network.ResumesBias)
		total += resumes[i]
	}
	for i := range resumes {
		resumes[i] /= total
	}
	return opens / total, resumes
}

func appendMeasures(input []int16, measures []int8) []int16 {
	for _, measure := range measures {
		input = append(input, int16(int32(measure)*valueOne/measureOne))
	}
	return input
}

// appendMatch writes how the turn and the last exchange fit a topic into the spare capacity of input.
func appendMatch(input []int16, measures []int8, topic *Gist, turns *[3]gistValues) {
	input = appendMeasures(input, measures)
	values, rest := topic.values(), input[len(input):cap(input)]
	for i := range turns {
		rest[i] = turns[i].along(&values)
	}
}

type gistValues [gistWidth]int16

func (g *Gist) values() (values gistValues) {
	for i, b := range g {
		values[i] = int16(signed(b))
	}
	return values
}

// along returns half of how far g reaches in the direction of other, as an input of the network.
func (g *gistValues) along(other *gistValues) int16 {
	length := math.Sqrt(float64(i16.DotProduct(other[:], other[:])) + gistFloor*127*127)
	reach := int32(float64(i16.DotProduct(g[:], other[:])) / length * (valueOne / 2.0 / 127))
	return int16(max(-2*valueOne, min(2*valueOne, reach)))
}

func layer(output, input, weights, biases []int16) {
	for i := range output {
		sum := i16.DotProduct(weights[i*len(input):][:len(input)], input) + valueOne*int32(biases[i])
		output[i] = int16(max(0, min(maxValue, (sum+weightOne/2)/weightOne)))
	}
}

func odds(input, weights []int16, bias int16) float64 {
	return exp(float64(i16.DotProduct(weights, input)+valueOne*int32(bias)) / (valueOne * weightOne))
}

// exp stands in for math.Exp, whose last digits differ between CPUs.
func exp(x float64) float64 {
	y := 1 + float64(max(-40, min(40, x))/4096)
	for range 12 {
		y = float64(y * y)
	}
	return y
}
