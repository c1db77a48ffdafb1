// Package embedding turns text into small integer vectors whose dot product says how close two
// texts are in meaning. It holds the built-in multilingual model and a loader for Model2Vec folders.
//
// The arithmetic gives the same bytes on every CPU, so that decisions based on it can be replayed.
package embedding

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/tphakala/simd/i8"
)

// Unit is the length of every Vector, up to rounding.
const Unit = 127

// MaxTextBytes is how much of a text the local embedders read.
const MaxTextBytes = 16 << 10

// Vector is a direction of length Unit. It is nil for a text that has none, such as an empty one.
// Only vectors of one model may be compared.
type Vector []int8

// MarshalBinary makes a vector one byte string in CBOR.
func (v Vector) MarshalBinary() ([]byte, error) {
	return binary.Append(make([]byte, 0, len(v)), binary.LittleEndian, []int8(v))
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (v *Vector) UnmarshalBinary(data []byte) error {
	*v = nil
	if len(data) == 0 {
		return nil
	}
	*v = make(Vector, len(data))
	_, err := binary.Decode(data, binary.LittleEndian, []int8(*v))
	return err
}

// Embedder is a model that may be slow or fail.
type Embedder interface {
	// Model names the vector space. It changes whenever the vectors do.
	Model() string
	// Embed returns one vector for each text, in order.
	Embed(ctx context.Context, texts []string) ([]Vector, error)
}

// Local is an embedder that is pure, quick and safe for concurrent use.
type Local interface {
	Embedder
	Vector(text string) Vector
}

// Dot returns the dot product, about Unit*Unit for equal vectors. It is 0 if the lengths differ.
func Dot(a, b Vector) int32 {
	if len(a) != len(b) {
		return 0
	}
	return i8.DotProduct(a, b)
}

// Similarity returns the cosine of two vectors, from -1 to 1. It is 0 if either is nil.
func Similarity(a, b Vector) float64 {
	return max(-1, min(1, float64(Dot(a, b))/(Unit*Unit)))
}

// Quantize scales values to a Vector. It returns nil if they are all zero or one is not finite.
func Quantize[T float32 | float64 | int32](values []T) Vector {
	vector := make(Vector, len(values))
	if !QuantizeInto(vector, values) {
		return nil
	}
	return vector
}

// QuantizeInto is Quantize into a vector as long as values. It reports whether it wrote one.
func QuantizeInto[T float32 | float64 | int32](vector Vector, values []T) bool {
	var squares float64
	for _, v := range values {
		squares += float64(float64(v) * float64(v))
	}
	if !(squares > 0) || math.IsInf(squares, 0) {
		return false
	}
	scale := Unit / math.Sqrt(squares)
	vector = vector[:len(values)]
	for i, v := range values {
		// The offset makes the value positive, so that truncation rounds to the nearest.
		vector[i] = int8(int32(float64(float64(v)*scale)+(Unit+1.5)) - (Unit + 1))
	}
	return true
}

func embedAll(ctx context.Context, model Local, texts []string) ([]Vector, error) {
	vectors := make([]Vector, len(texts))
	for i, text := range texts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		vectors[i] = model.Vector(text)
	}
	return vectors, nil
}

func head(text string) string {
	return text[:min(len(text), MaxTextBytes)]
}
