package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/redaction/internal/names"
)

const (
	width = names.Width
	// ceiling is the highest value that a unit can store.
	ceiling = 127.0 / names.Unit
	// identityDropout hides rare words often enough that spelling and context must do the work.
	identityDropout = 0.5
	featureDropout  = 0.2
)

// network is names.Model in floating point.
type network struct {
	table               [names.Rows][width]float32
	meaning             [width][embedding.Dimensions]float32
	context             [width][names.Window]float32
	secondBias, outcome [width]float32
	common              names.WordSet

	random   *rand.Rand
	features []names.Features
	vectors  [][embedding.Dimensions]float32
}

func newNetwork(random *rand.Rand, common *names.WordSet) *network {
	n := &network{random: random, common: *common}
	fill := func(values []float32, spread float64) {
		for i := range values {
			values[i] = float32(spread * random.NormFloat64())
		}
	}
	for unit := range width {
		fill(n.meaning[unit][:], 0.3)
		fill(n.context[unit][:], 0.08)
	}
	fill(n.outcome[:], 0.3)
	return n
}

// learn takes one step of gradient descent on a sentence.
func (n *network) learn(s *sentence, rate float32) {
	first := n.readWords(s.words)
	gradient := make([]float32, len(first))
	for i, word := range s.words {
		if word.IsLetters() {
			n.learnWindow(first[i*width:][:names.Window], gradient[i*width:][:names.Window], s.isName[i], rate)
		}
	}
	for i := range s.words {
		at := (i + names.Reach) * width
		step := gradient[at:][:width]
		for unit, value := range first[at:][:width] {
			if value <= 0 || value >= ceiling && step[unit] > 0 {
				step[unit] = 0
			}
			if step[unit] != 0 && n.features[i].Vector != nil {
				f32.AddScaled(n.meaning[unit][:], 4*rate*step[unit], n.vectors[i][:])
			}
		}
		for _, row := range n.features[i].Rows {
			f32.AddScaled(n.table[row][:], rate, step)
		}
	}
}

// readWords is the first layer.
func (n *network) readWords(words []names.Word) []float32 {
	for len(n.features) < len(words) {
		n.features, n.vectors = append(n.features, names.Features{}), append(n.vectors, [embedding.Dimensions]float32{})
	}
	first := make([]float32, (len(words)+2*names.Reach)*width)
	casing := names.CasingOf(words)
	for i, word := range words {
		f, out := &n.features[i], first[(i+names.Reach)*width:][:width]
		f.Read(words, i, casing, &n.common)
		f.Rows = slices.DeleteFunc(f.Rows, func(uint32) bool { return n.random.Float64() < featureDropout })
		if n.random.Float64() < featureDropout {
			f.Vector = nil
		}
		if !word.IsLetters() || n.common.Has(word.Text) || n.random.Float64() > identityDropout {
			f.Rows = append(f.Rows, f.Identity)
		}
		for _, row := range f.Rows {
			f32.AddScaled(out, 1, n.table[row][:])
		}
		for d, value := range f.Vector {
			n.vectors[i][d] = float32(value) / embedding.Unit
		}
		for unit := range out {
			if f.Vector != nil {
				out[unit] += f32.DotProduct(n.meaning[unit][:], n.vectors[i][:])
			}
			out[unit] = min(max(out[unit], 0), ceiling)
		}
	}
	return first
}

// learnWindow updates the second layer, and adds to the gradient of the first.
func (n *network) learnWindow(window, gradient []float32, isName bool, rate float32) {
	var second [width]float32
	for unit := range second {
		second[unit] = min(max(f32.DotProduct(n.context[unit][:], window)+n.secondBias[unit], 0), ceiling)
	}
	miss := float32(-1 / (1 + math.Exp(-float64(f32.DotProduct(second[:], n.outcome[:])+names.OutcomeBias))))
	if isName {
		miss++
	}
	const negligible = 0.002
	if max(miss, -miss) < negligible {
		return
	}
	for unit, value := range second {
		if step := miss * n.outcome[unit]; value > 0 && (value < ceiling || step < 0) {
			f32.AddScaled(gradient, step, n.context[unit][:])
			f32.AddScaled(n.context[unit][:], rate*step/2, window)
			n.secondBias[unit] += rate * step
		}
	}
	f32.AddScaled(n.outcome[:], rate*miss, second[:])
}

// quantize returns the network as it ships, and clips the network itself to the same ranges.
func (n *network) quantize() *names.Model {
	m := &names.Model{Common: n.common}
	store := func(to []int8, from []float32, scale float32) {
		for i := range from {
			from[i] = min(max(from[i], -127/scale), 127/scale)
			to[i] = int8(math.Round(float64(from[i] * scale)))
		}
	}
	for row := range n.table {
		store(m.Table[row][:], n.table[row][:], names.FirstScale)
	}
	for unit := range width {
		store(m.Meaning[unit][:], n.meaning[unit][:], names.FirstScale)
		store(m.Context[unit][:], n.context[unit][:], names.SecondScale)
	}
	store(m.SecondBias[:], n.secondBias[:], names.Unit)
	store(m.Outcome[:], n.outcome[:], names.OutcomeScale)
	return m
}
