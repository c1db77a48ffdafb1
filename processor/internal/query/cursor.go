package query

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
)

// cursor is a place in a list that is ordered by time, newest first, and then by id.
type cursor struct {
	time int64
	id   string
}

func (c cursor) compare(other cursor) int {
	return cmp.Or(cmp.Compare(other.time, c.time), cmp.Compare(c.id, other.id))
}

func (c cursor) String() string {
	return base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint64(nil, uint64(c.time)), c.id...))
}

// parseCursor returns nil for "", the start of a list.
func parseCursor(text string) (*cursor, error) {
	if text == "" {
		return nil, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(data) < 8 {
		return nil, fmt.Errorf(`%w: after must be the "next" of an earlier page`, ErrInvalid)
	}
	return &cursor{int64(binary.BigEndian.Uint64(data)), string(data[8:])}, nil
}

// pageOf orders a list in place, and returns a page of it with the cursor of the next, if there is one.
func pageOf[T any](list []T, place func(T) cursor, after *cursor, limit int) (page []T, next string) {
	list = slices.DeleteFunc(list, func(line T) bool { return after != nil && after.compare(place(line)) >= 0 })
	slices.SortFunc(list, func(a, b T) int { return place(a).compare(place(b)) })
	if len(list) <= limit {
		return list, ""
	}
	return list[:limit], place(list[limit-1]).String()
}
