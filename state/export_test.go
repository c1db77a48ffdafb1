package state

import "github.com/google/go-cmp/cmp"

// Core returns what every Save writes of u, without marking anything as saved.
func (u *User) Core() []byte { return encode(nil, userVersion, []any{u.seq, &u.core}) }

// DiffCores says how two results of Core differ.
func DiffCores(a, b []byte) string {
	var values [2]any
	_ = decoder.Unmarshal(a[1:], &values[0])
	_ = decoder.Unmarshal(b[1:], &values[1])
	return cmp.Diff(values[0], values[1])
}
