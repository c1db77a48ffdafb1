package transcript

import (
	"math"
	"slices"
	"time"
)

// The bound on one user's transcript. Past either, the oldest pieces are dropped.
const (
	// MaxBytes bounds the stored items. Past half of it, new items lose their inline media.
	MaxBytes = 80_000_000
	// MaxSessions bounds the sessions, counted once for each piece that they appear in.
	MaxSessions = 100_000
)

// Log is one user's transcript. The zero value is empty and ready.
//
// The newest items are in the root. Once they fill a piece they move to it, and the root keeps
// only a short description. Appending, removing and expiring need no piece in memory.
type Log struct {
	// last is the latest position given out.
	last uint64
	// pieces are in the order of their positions, and tail holds the items after them.
	pieces []segment
	tail   segment
	// dropped names stored pieces that are still to be deleted.
	dropped []string
	// ids caches the answer of IDs, until a Save or a removal.
	ids *idSet
}

// Append adds an item to a session and returns its position. An item too large for a
// piece is shortened.
func (l *Log) Append(sessionID string, item Item) uint64 {
	l.last++
	item.Position = l.last
	r := record{Item: item, SessionID: sessionID}
	if len(item.Content.Parts) > 0 && l.storedBytes() > MaxBytes/2 {
		r.dropInlineMedia()
	}
	data := r.appendTo(l.tail.data)
	if len(data) > maxPieceBytes {
		l.closeTail()
		data = r.encodeWithin(maxPieceBytes)
	}
	l.tail.add(&r, data)
	// Longer transcripts get longer pieces, so that the root lists fewer.
	if l.tail.Bytes >= min(minPieceBytes+256*len(l.pieces), 4*minPieceBytes) {
		l.closeTail()
	}
	return l.last
}

// Prepend puts the items of another log before its own, but for those that it has already, and reports
// whether there were any. All items then get new positions. Both logs must be in memory.
func (l *Log) Prepend(older *Log) bool {
	type identity struct {
		sessionID, id string
		kind          Kind
	}
	var own, added []record
	has := map[identity]bool{}
	for sessionID, item := range l.Reader(nil).Walk("", 0, false) {
		own, has[identity{sessionID, item.ID, item.Kind}] = append(own, record{*item, sessionID}), true
	}
	for sessionID, item := range older.Reader(nil).Walk("", 0, false) {
		if !has[identity{sessionID, item.ID, item.Kind}] {
			added = append(added, record{*item, sessionID})
		}
	}
	if len(added) == 0 {
		return false
	}
	l.drop(func(*segment) bool { return true })
	l.tail = segment{}
	for _, r := range slices.Concat(added, own) {
		l.Append(r.SessionID, r.Item)
	}
	return true
}

// closeTail turns the tail into a piece, and keeps the log within its bound.
func (l *Log) closeTail() {
	if l.tail.Bytes == 0 {
		return
	}
	l.tail.unsaved = true
	l.pieces, l.tail = append(l.pieces, l.tail), segment{}
	bytes, sessions := 0, 0
	for i := range slices.Backward(l.pieces) {
		bytes, sessions = bytes+l.pieces[i].Bytes, sessions+len(l.pieces[i].Fingerprints)/fingerprintBytes
		if bytes > MaxBytes || sessions > MaxSessions {
			last := l.pieces[i].From
			l.drop(func(p *segment) bool { return p.From <= last })
			return
		}
	}
}

func (l *Log) storedBytes() int {
	bytes := l.tail.Bytes
	for i := range l.pieces {
		bytes += l.pieces[i].Bytes
	}
	return bytes
}

// drop removes whole pieces.
func (l *Log) drop(unwanted func(*segment) bool) {
	kept := 0
	for i := range l.pieces {
		switch p := &l.pieces[i]; {
		case !unwanted(p):
			if kept < i {
				l.pieces[kept] = *p
			}
			kept++
		case p.stored:
			l.dropped = append(l.dropped, p.name())
		}
	}
	l.ids = nil
	clear(l.pieces[kept:])
	l.pieces = l.pieces[:kept]
}

// Remove takes the items at some positions out of a session.
func (l *Log) Remove(sessionID string, positions []uint64) {
	sorted := slices.Sorted(slices.Values(positions))
	l.remove(sessionID, func(s *segment) (tombstone, bool) {
		from, _ := slices.BinarySearch(sorted, s.From)
		to, _ := slices.BinarySearch(sorted, s.To+1)
		return tombstone{SessionID: sessionID, Positions: sorted[from:to]}, from < to
	})
}

// RemoveSince takes out of a session the items that it has now whose time is since or
// later. With 0 that is all of them.
func (l *Log) RemoveSince(sessionID string, since int64) {
	if since == 0 {
		since = math.MinInt64
	}
	l.drop(func(p *segment) bool { return p.Sole != "" && p.Sole == sessionID && p.Earliest >= since })
	l.remove(sessionID, func(s *segment) (tombstone, bool) {
		return tombstone{SessionID: sessionID, Since: since}, s.Latest >= since
	})
}

func (l *Log) remove(sessionID string, from func(*segment) (tombstone, bool)) {
	for _, s := range l.segments(sessionID) {
		if t, applies := from(s); applies {
			s.addTombstone(t)
		}
	}
	l.compactTail()
}

// Expire takes out all items whose time is before a time, in Unix nanoseconds.
func (l *Log) Expire(before int64) {
	l.drop(func(p *segment) bool { return p.Latest < before })
	for i := range l.pieces {
		l.pieces[i].expire(before)
	}
	l.tail.expire(before)
	l.compactTail()
}

// compactTail rewrites the tail without what was removed. It is always in memory.
func (l *Log) compactTail() {
	l.ids = nil
	if !l.tail.Stale {
		return
	}
	var kept segment
	for r := range l.tail.records() {
		kept.add(r, r.appendTo(kept.data))
	}
	l.tail = kept
}

// Oldest returns the time of the oldest item, or 0 if there is none. For a piece that has
// expired in part it is a time at most a day after what expired, and so never before it.
func (l *Log) Oldest() int64 {
	if l.Empty() {
		return 0
	}
	oldest := int64(math.MaxInt64)
	if l.tail.Bytes > 0 {
		oldest = l.tail.Earliest
	}
	for i := range l.pieces {
		if p := &l.pieces[i]; p.Expired == 0 {
			oldest = min(oldest, p.Earliest)
		} else {
			oldest = min(oldest, p.Latest, p.Expired+int64(24*time.Hour))
		}
	}
	return oldest
}

// Empty reports whether the log has no items. A piece counts until it is dropped whole.
func (l *Log) Empty() bool { return len(l.pieces) == 0 && l.tail.Bytes == 0 }

// Size estimates the bytes of heap held.
func (l *Log) Size() int {
	const perPiece = 192
	size := cap(l.tail.data)
	if l.ids != nil {
		size += 64 * len(l.ids.has)
	}
	for i := range l.pieces {
		p := &l.pieces[i]
		size += perPiece + len(p.Fingerprints) + cap(p.data) + 64*len(p.Tombstones)
	}
	return size
}

// Clone returns a copy that another goroutine may use. The items are shared, not copied.
func (l *Log) Clone() *Log {
	clone := &Log{last: l.last, pieces: slices.Clone(l.pieces), tail: l.tail, dropped: slices.Clone(l.dropped)}
	for _, s := range clone.segments("") {
		s.data, s.Fingerprints, s.Tombstones = slices.Clip(s.data), slices.Clip(s.Fingerprints), slices.Clip(s.Tombstones)
	}
	return clone
}

// segments returns those that may hold a session, or all for "", in the order of their positions.
func (l *Log) segments(sessionID string) (found []*segment) {
	mark := fingerprint(sessionID)
	for i := range len(l.pieces) + 1 {
		s := &l.tail
		if i < len(l.pieces) {
			s = &l.pieces[i]
		}
		if s.Bytes > 0 && (sessionID == "" || s.has(mark) && (s.Sole == "" || s.Sole == sessionID)) {
			found = append(found, s)
		}
	}
	return found
}
