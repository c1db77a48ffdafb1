package redaction

import (
	"slices"
	"strings"
)

// keepList is what the operator never wants replaced.
type keepList struct {
	kinds []Kind
	// phrases are the entries that are values, in lower case.
	phrases []string
	// values holds the loose form of each phrase and of each value found in one.
	values map[string]bool
}

// newKeepList needs the rest of r to be ready.
func (r *Redactor) newKeepList(entries []string) keepList {
	list := keepList{values: map[string]bool{}}
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if kind := kindNamed(entry); r.Knows(kind) {
			list.kinds = append(list.kinds, kind)
			continue
		}
		list.phrases = append(list.phrases, strings.ToLower(entry))
		list.values[looseForm(entry)] = true
		// A shop's address is listed with its town, and is found without it.
		r.Text(entry, func(kind Kind, value string) string {
			if kind != Name {
				list.values[looseForm(value)] = true
			}
			return value
		})
	}
	return list
}

// looseForm drops letter case and, except in an email or IP address, spacing and punctuation.
func looseForm(value string) string {
	if !strings.Contains(value, "@") && !isIPAddress(value) {
		value = withoutGrouping(strings.ReplaceAll(value, ",", ""))
	}
	return strings.ToLower(value)
}

func (l *keepList) hasKind(kind Kind) bool { return slices.Contains(l.kinds, kind) }

// hasValue reports whether a value is listed, or stands inside a listed phrase,
// as the name does in "Toko Budi".
func (l *keepList) hasValue(text string, found span) bool {
	if len(l.phrases) == 0 {
		return false
	}
	if l.values[looseForm(text[found.start:found.end])] {
		return true
	}
	value := strings.ToLower(text[found.start:found.end])
	return slices.ContainsFunc(l.phrases, func(phrase string) bool {
		offset := strings.Index(phrase, value)
		start := found.start - offset
		return offset >= 0 && start >= 0 && start+len(phrase) <= len(text) && strings.EqualFold(text[start:start+len(phrase)], phrase)
	})
}
