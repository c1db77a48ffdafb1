// Package positional reads the records of format 1, whose fields have no names.
package positional

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Reader takes fields from the front of a record. Once the record proves damaged it
// gives zero values, so the caller checks only [Reader.End].
type Reader struct {
	data    []byte
	damaged bool
}

// NewReader reads data, with which its results share no memory.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// End returns an error unless the record was whole and has been read to its end.
func (r *Reader) End() error {
	if r.damaged || len(r.data) > 0 {
		return errors.New("the stored data is damaged")
	}
	return nil
}

// Uint reads a number.
func (r *Reader) Uint() uint64 {
	value, size := binary.Uvarint(r.data)
	if r.damaged || size <= 0 {
		r.damaged = true
		return 0
	}
	r.data = r.data[size:]
	return value
}

// Int reads a number.
func (r *Reader) Int() int { return int(r.Uint()) }

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Float reads a fraction.
func (r *Reader) Float() float64 { return math.Float64frombits(r.Uint()) }

// count reads a number of things that each take at least a byte.
func (r *Reader) count() int {
	n := r.Uint()
	if n > uint64(len(r.data)) {
		r.damaged = true
		return 0
	}
	return int(n)
}

// Bytes reads a run of bytes, which is nil if it is empty.
func (r *Reader) Bytes() []byte {
	n := r.count()
	if n == 0 {
		return nil
	}
	value := slices.Clone(r.data[:n])
	r.data = r.data[n:]
	return value
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// List reads a list.
func List[T any](r *Reader, item func() T) (items []T) {
	for n := r.count(); n > 0 && !r.damaged; n-- {
		items = append(items, item())
	}
	return items
}

// Optional reads a value that may be absent.
func Optional[T any](r *Reader, value func() T) *T {
	if !r.Bool() {
		return nil
	}
	return new(value())
}

// Map reads a map, which is nil if it is empty.
func Map[K ~string, V any](r *Reader, value func() V) (m map[K]V) {
	for n := r.count(); n > 0 && !r.damaged; n-- {
		if m == nil {
			m = map[K]V{}
		}
		key := K(r.Text())
		m[key] = value()
	}
	return m
}
