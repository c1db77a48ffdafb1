package state

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
)

var errDamaged = errors.New("the stored data is damaged")

// codec writes or reads a run of fields with no names. One function describes
// a format for both directions, so the two cannot drift apart. It is for what
// is written once per command, where reflection would cost more than the fold.
type codec struct {
	// data is what has been written, or what is left to read.
	data    []byte
	reading bool
	damaged bool
}

func (c *codec) end() error {
	if c.damaged || len(c.data) > 0 {
		return errDamaged
	}
	return nil
}

func number[T ~uint8 | ~int | ~int64 | ~uint64](c *codec, n *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*n))
		return
	}
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.damaged = true
		return
	}
	*n, c.data = T(value), c.data[size:]
}

// length writes n, or reads a count of things that each take at least a byte.
func length(c *codec, n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.data) || c.damaged) {
		c.damaged = true
		return 0
	}
	return n
}

func flag(c *codec, b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n != 0
	}
}

func float(c *codec, f *float64) {
	bits := math.Float64bits(*f)
	if number(c, &bits); c.reading {
		*f = math.Float64frombits(bits)
	}
}

func text[T ~string](c *codec, s *T) {
	if n := length(c, len(*s)); c.reading {
		*s, c.data = T(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func blob[T ~[]byte](c *codec, b *T) {
	if n := length(c, len(*b)); !c.reading {
		c.data = append(c.data, *b...)
	} else if n > 0 {
		*b, c.data = T(slices.Clone(c.data[:n])), c.data[n:]
	}
}

func list[S ~[]T, T any](c *codec, items *S, item func(*codec, *T)) {
	if n := length(c, len(*items)); c.reading && n > 0 {
		*items = make(S, n)
	}
	for i := range *items {
		item(c, &(*items)[i])
	}
}

func optional[T any](c *codec, p **T, value func(*codec, *T)) {
	present := *p != nil
	if flag(c, &present); !present {
		return
	}
	if c.reading {
		*p = new(T)
	}
	value(c, *p)
}

func table[M ~map[K]V, K ~string, V any](c *codec, m *M, value func(*codec, *V)) {
	n := length(c, len(*m))
	if n == 0 {
		return
	}
	keys := slices.Sorted(maps.Keys(*m))
	if c.reading {
		*m, keys = make(M, n), make([]K, n)
	}
	for _, key := range keys {
		v := (*m)[key]
		text(c, &key)
		if value(c, &v); c.reading {
			(*m)[key] = v
		}
	}
}
