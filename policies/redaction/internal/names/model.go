// Package names rates each word of a text as part of a person's name.
//
// The model is a network of two layers. The first reads one word: its spelling,
// its capitals and its vector in the built-in embedding model. The second reads
// the first's results for seven words in a row. All arithmetic is in integers,
// so every CPU gives the same result. The command in ./train fits it.
package names

import (
	_ "embed"
	"strings"
	"unsafe"

	"github.com/tphakala/simd/i8"

	"github.com/turnfold/turnfold/policies/embedding"
)

// The network's shape.
const (
	// Rows is the size of the table that features are hashed into.
	Rows = 1 << 16
	// Width is the number of units in each layer.
	Width = 32
	// Reach is how many words on each side of a word the second layer reads.
	Reach  = 3
	Window = (2*Reach + 1) * Width
)

// What a stored 1 is divided by. Unit is also the unit of a score.
const (
	Unit         = 32
	FirstScale   = 64
	SecondScale  = 128
	OutcomeScale = 32
)

// Model holds the weights, laid out as in model.bin. Its fields are all bytes,
// so that the file is used in place and costs nothing until it is read.
type Model struct {
	Table      [Rows][Width]int8
	Meaning    [Width][embedding.Dimensions]int8
	Context    [Width][Window]int8
	SecondBias [Width]int8 // in units of 1/Unit
	Outcome    [Width]int8
	// Common holds the everyday words that are seldom names.
	Common WordSet
}

// OutcomeBias is the log-odds of a name when no unit of the second layer is active.
const OutcomeBias = -2

//go:embed model.bin
var modelFile string

// Builtin returns the model that is compiled into the program. It must not be changed.
func Builtin() *Model { return (*Model)(unsafe.Pointer(unsafe.StringData(modelFile))) }

// Bytes returns the model as it is stored.
func (m *Model) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(m)), unsafe.Sizeof(*m)) }

// IsCommon reports whether a word is an everyday one, such as "will" or "indah".
func (m *Model) IsCommon(word string) bool { return m.Common.Has(strings.ToLower(word)) }

// Never is the score of what is no word, such as a number.
const Never = -100 * Unit

// Scores returns the log-odds, times Unit, that each word is part of a name.
func (m *Model) Scores(words []Word) []int32 {
	// first has Reach empty places at each end, so that every word's window is one slice.
	first := make([]int8, (len(words)+2*Reach)*Width)
	casing := CasingOf(words)
	features := Features{Rows: make([]uint32, 0, maxWordBytes+16)}
	for i := range words {
		features.Read(words, i, casing, &m.Common)
		m.readWord(&features, (*[Width]int8)(first[(i+Reach)*Width:]))
	}
	scores := make([]int32, len(words))
	for i, word := range words {
		scores[i] = Never
		if word.IsLetters() {
			scores[i] = m.readWindow(first[i*Width:][:Window])
		}
	}
	return scores
}

func (m *Model) readWord(f *Features, out *[Width]int8) {
	var sums [Width]int32
	for _, row := range append(f.Rows, f.Identity) {
		for unit, weight := range &m.Table[row] {
			sums[unit] += int32(weight)
		}
	}
	for unit, sum := range sums {
		sum = sum*embedding.Unit + embedding.Dot(m.Meaning[unit][:], f.Vector)
		out[unit] = activate(sum, embedding.Unit*FirstScale/Unit)
	}
}

func (m *Model) readWindow(window []int8) int32 {
	var score int32
	for unit := range Width {
		sum := i8.DotProduct(m.Context[unit][:], window) + SecondScale*int32(m.SecondBias[unit])
		score += int32(activate(sum, SecondScale)) * int32(m.Outcome[unit])
	}
	return score/OutcomeScale + OutcomeBias*Unit
}

// activate divides, rounds and clips to the range of a unit.
func activate(sum, divisor int32) int8 { return int8(min((max(sum, 0)+divisor/2)/divisor, 127)) }
