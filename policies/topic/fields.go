package topic

import (
	_ "embed"
	"math"
	"strings"

	"github.com/tphakala/simd/i8"

	"github.com/turnfold/turnfold/policies/embedding"
)

// fieldText has a line of words for each common field of talk, such as deliveries or the weather.
// Naming a field that the topic has not touched is a clearer sign of a switch than low similarity,
// which most short follow-ups have too.
//
//go:embed fields.txt
var fieldText string

const (
	maxFields  = 96
	fieldNoise = 15 // about what a text scores in a field that it has nothing to do with
)

var fieldVectors = func() (vectors [][]int8) {
	for line := range strings.Lines(fieldText) {
		if !strings.HasPrefix(line, "#") {
			vectors = append(vectors, embedding.Builtin().Vector(line))
		}
	}
	return vectors
}()

// Fields holds a similarity to each field, from 0 to embedding.Unit.
type Fields [maxFields]byte

// fieldsOf needs a vector of the built-in model.
func fieldsOf(vector embedding.Vector) (fields Fields) {
	var dots [maxFields]int32
	i8.DotProductBatch(dots[:], fieldVectors, vector)
	for i, dot := range dots {
		fields[i] = byte(max(0, dot) / embedding.Unit)
	}
	return fields
}

// touch raises the topic's fields to a turn's. What is not touched again fades slowly.
func (f *Fields) touch(turn *Fields) {
	for i, score := range turn {
		f[i] = max(f[i]-f[i]/32, score)
	}
}

// fieldMatch compares a turn's fields with a topic's. Each value is a cosine.
type fieldMatch struct {
	common  float64 // over all fields that both touch
	novelty float64 // the most by which the turn is deeper in a field than the topic
}

func (f *Fields) match(turn *Fields) fieldMatch {
	var common, novelty int
	for i, score := range turn {
		if score > fieldNoise {
			common += int(score-fieldNoise) * max(0, int(f[i])-fieldNoise)
			novelty = max(novelty, int(score)-int(f[i]))
		}
	}
	return fieldMatch{min(1, math.Sqrt(float64(common))/embedding.Unit), float64(novelty) / embedding.Unit}
}

// strongest returns the two fields with the highest scores.
func (f *Fields) strongest() (first, second int) {
	second = 1
	for i := 1; i < len(f); i++ {
		if f[i] > f[first] {
			first, second = i, first
		} else if f[i] > f[second] {
			second = i
		}
	}
	return first, second
}

// measure is twice the cosine, to suit the network's range.
func (f *Fields) measure(field int) float64 { return min(2, float64(f[field])*2/embedding.Unit) }
