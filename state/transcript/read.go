package transcript

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// Items returns a session's items, oldest first. They are complete once [Log.Missing] names no piece.
func (l *Log) Items(sessionID string) (items []Item) {
	for _, item := range l.Reader(nil).Walk(sessionID, 0, false) {
		items = append(items, *item)
	}
	return items
}

// idSet is the ids of a session's items up to a position.
type idSet struct {
	sessionID string
	through   uint64
	has       map[string]bool
}

// IDs returns the ids of [Log.Items], which the caller must not change. Asking again for the same
// session reads only what was appended since, so importing a long session takes linear time.
func (l *Log) IDs(sessionID string) map[string]bool {
	if l.ids == nil || l.ids.sessionID != sessionID {
		l.ids = &idSet{sessionID: sessionID, has: map[string]bool{}}
	}
	for _, item := range l.Reader(nil).Walk(sessionID, l.ids.through, false) {
		l.ids.has[item.ID] = true
	}
	l.ids.through = l.last
	return l.ids.has
}

// Sessions returns the sessions of the items in memory, newest first.
func (l *Log) Sessions() []Session { return l.Reader(nil).Sessions(nil, math.MaxInt) }

// Reader reads a log and fetches only the pieces that it needs. Check [Reader.Err]
// before using a result. The log must not change while the reader is in use.
type Reader struct {
	log   *Log
	fetch func(name string) ([]byte, error)
	err   error
	// summaries holds, for each segment that was read, what it says of each session.
	summaries map[*segment]map[string]*Session
}

// Reader returns a reader that gets stored pieces from fetch. With nil, it skips those not in memory.
func (l *Log) Reader(fetch func(name string) ([]byte, error)) *Reader {
	return &Reader{log: l, fetch: fetch}
}

// Err returns the first error of fetching or decoding a piece.
func (r *Reader) Err() error { return r.err }

// records does not keep a piece that it fetched, so a long walk takes little memory.
func (r *Reader) records(s *segment) iter.Seq[*record] {
	read := *s
	if read.data == nil && r.fetch != nil && r.err == nil {
		var stored []byte
		stored, r.err = r.fetch(s.name())
		if r.err == nil {
			r.err = read.attach(stored)
		}
	}
	return read.records()
}

// Walk yields the items of a session, or of all for "", each with its session's id. It starts past
// the position after, or with 0 at the oldest item, or at the newest if it goes backward.
func (r *Reader) Walk(sessionID string, after uint64, backward bool) iter.Seq2[string, *Item] {
	ahead := func(position uint64) bool {
		return after == 0 || backward && position < after || !backward && position > after
	}
	return func(yield func(string, *Item) bool) {
		segments := r.log.segments(sessionID)
		if backward {
			slices.Reverse(segments)
		}
		for _, s := range segments {
			if !ahead(s.From) && !ahead(s.To) {
				continue
			}
			records := slices.Collect(r.records(s))
			if backward {
				slices.Reverse(records)
			}
			for _, found := range records {
				if (sessionID == "" || found.SessionID == sessionID) && ahead(found.Position) && !yield(found.SessionID, &found.Item) {
					return
				}
			}
			if r.err != nil {
				return
			}
		}
	}
}

// Session describes a session that has messages.
type Session struct {
	ID string
	// Title is the whole text of its first user message. Shorten it after replacing placeholders.
	Title string
	// Created and Updated are the times of its first and its latest message, in Unix nanoseconds.
	Created, Updated int64
}

// Compare orders sessions newest first.
func (s Session) Compare(other Session) int {
	return cmp.Or(cmp.Compare(other.Updated, s.Updated), cmp.Compare(s.ID, other.ID))
}

// Sessions returns up to limit sessions, newest first, that come after one, of which ID and Updated count.
func (r *Reader) Sessions(after *Session, limit int) (page []Session) {
	seen := map[string]bool{}
	for _, s := range latestFirst(r.log.segments("")) {
		if limit <= 0 || len(page) == limit && page[limit-1].Updated > s.Latest {
			break
		}
		if after != nil && s.Earliest > after.Updated || s.Sole != "" && seen[s.Sole] {
			continue
		}
		for id := range r.summary(s) {
			if seen[id] {
				continue
			}
			seen[id] = true
			if found := (Session{ID: id, Updated: r.updated(id)}); after == nil || after.Compare(found) < 0 {
				page = append(page, found)
			}
		}
		slices.SortFunc(page, Session.Compare)
		page = page[:min(len(page), limit)]
	}
	for i := range page {
		r.findStart(&page[i])
	}
	return page
}

// Session describes one session, and reports whether it has a message.
func (r *Reader) Session(id string) (Session, bool) {
	session := Session{ID: id, Updated: r.updated(id)}
	if session.Updated == math.MinInt64 {
		return Session{}, false
	}
	r.findStart(&session)
	return session, true
}

func latestFirst(segments []*segment) []*segment {
	slices.SortStableFunc(segments, func(a, b *segment) int { return cmp.Compare(b.Latest, a.Latest) })
	return segments
}

func (r *Reader) updated(id string) int64 {
	updated := int64(math.MinInt64)
	for _, s := range latestFirst(r.log.segments(id)) {
		if s.Latest <= updated {
			break
		}
		if part := r.summary(s)[id]; part != nil {
			updated = max(updated, part.Updated)
		}
	}
	return updated
}

// findStart fills in Created and Title.
func (r *Reader) findStart(session *Session) {
	started := false
	for _, s := range r.log.segments(session.ID) {
		part := r.summary(s)[session.ID]
		if part == nil {
			continue
		}
		if !started {
			session.Created, started = part.Created, true
		}
		if part.Title != "" {
			session.Title = part.Title
			return
		}
	}
}

func (r *Reader) summary(s *segment) map[string]*Session {
	if known := r.summaries[s]; known != nil {
		return known
	}
	parts := map[string]*Session{}
	for found := range r.records(s) {
		if !found.Kind.IsMessage() {
			continue
		}
		part := parts[found.SessionID]
		if part == nil {
			part = &Session{Created: found.Time, Updated: found.Time}
			parts[found.SessionID] = part
		}
		part.Updated = max(part.Updated, found.Time)
		if part.Title == "" && found.Kind == User {
			part.Title = found.Content.String()
		}
	}
	if r.summaries == nil {
		r.summaries = map[*segment]map[string]*Session{}
	}
	r.summaries[s] = parts
	return parts
}
