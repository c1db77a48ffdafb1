package redaction

import (
	"slices"
	"strings"
)

// keepList is what the operator never wants replaced.
type keepList struct {
	kinds []Kind
	// values holds each value with only its letters and digits, in lower case.
	values map[string]bool
}

func newKeepList(entries []string, known []Kind) keepList {
	list := keepList{values: map[string]bool{}}
	for _, entry := range entries {
		if kind := Kind(entry); slices.Contains(known, kind) {
			list.kinds = append(list.kinds, kind)
		} else {
			list.values[strings.ToLower(withoutGrouping(entry))] = true
		}
	}
	return list
}

func (l *keepList) has(kind Kind, value string) bool {
	return slices.Contains(l.kinds, kind) || len(l.values) > 0 && l.values[strings.ToLower(withoutGrouping(value))]
}
