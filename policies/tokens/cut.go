package tokens

import "unicode/utf8"

// usualTokenBytes is more than the bytes per token of ordinary text. It sets
// how much of a huge text a cut looks at first.
const usualTokenBytes = 8

// Head returns a start of s that has at most n tokens: all of s if it fits,
// and otherwise close to n. It never cuts inside a character, and its cost
// follows n, not the length of s.
func (c *Counter) Head(s string, n int) string {
	return c.longest(len(s), n, func(size int) string {
		for size > 0 && size < len(s) && !utf8.RuneStart(s[size]) {
			size--
		}
		return s[:size]
	})
}

// Tail is like Head for the end of s.
func (c *Counter) Tail(s string, n int) string {
	return c.longest(len(s), n, func(size int) string {
		start := len(s) - size
		for start > 0 && start < len(s) && !utf8.RuneStart(s[start]) {
			start++
		}
		return s[start:]
	})
}

// CutMiddle returns s if it has at most n tokens, and otherwise its start and
// its end around marker, in at most n tokens together. When the marker leaves
// no room for text, the result is the start of s alone.
func (c *Counter) CutMiddle(s string, n int, marker string) string {
	head := c.Head(s, n)
	if len(head) == len(s) {
		return s
	}
	// Tokens can merge or split at the two joins, so the whole is counted again.
	for room := n - c.Count(marker); room > 0; {
		start := c.Head(head, (room+1)/2)
		cut := start + marker + c.Tail(s[len(start):], room/2)
		over := c.Count(cut) - n
		if over <= 0 {
			return cut
		}
		room -= over
	}
	return head
}

// longest searches for a long part of at most n tokens, among the parts of up
// to limit bytes. Every candidate is counted as it stands, since cutting a
// text changes its tokens at the cut.
func (c *Counter) longest(limit, n int, part func(size int) string) string {
	if n <= 0 {
		return ""
	}
	if limit <= n {
		return part(limit)
	}
	fits, fitsCount := 0, 0
	over := min(limit, n*usualTokenBytes)
	overCount := c.Count(part(over))
	for overCount <= n {
		if over == limit {
			return part(limit)
		}
		fits, fitsCount = over, overCount
		over = min(limit, 2*over)
		overCount = c.Count(part(over))
	}
	// Interpolation usually lands in two or three steps. Halving in between
	// bounds the search on text whose density varies.
	for step := 1; over-fits > 1 && n-fitsCount > n/64; step++ {
		size := fits + max(1, (over-fits)*(n-fitsCount)/(overCount-fitsCount))
		if step%3 == 0 {
			size = (fits + over) / 2
		}
		if count := c.Count(part(size)); count <= n {
			fits, fitsCount = size, count
		} else {
			over, overCount = size, count
		}
	}
	return part(fits)
}
