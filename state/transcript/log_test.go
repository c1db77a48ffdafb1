package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
)

// store stands for the bucket that holds a log.
type store struct {
	t       *testing.T
	root    []byte
	pieces  map[string][]byte
	fetched int
}

func newStore(t *testing.T) *store { return &store{t: t, pieces: map[string][]byte{}} }

var pieceName = regexp.MustCompile(`^t[0-9a-z]+$`)

func (s *store) save(l *Log) {
	s.t.Helper()
	root, changed := l.Save()
	if len(changed) > maxChanged {
		s.t.Fatalf("%d pieces changed at once", len(changed))
	}
	s.root = root
	for name, piece := range changed {
		if len(piece) >= 850_000 || !pieceName.MatchString(name) {
			s.t.Fatalf("the piece %q has %d bytes", name, len(piece))
		}
		s.pieces[name] = piece
		if piece == nil {
			delete(s.pieces, name)
		}
	}
}

func (s *store) load() *Log {
	s.t.Helper()
	l, err := Load(s.root)
	if err != nil {
		s.t.Fatal(err)
	}
	return &l
}

func (s *store) fetch(name string) ([]byte, error) {
	s.fetched++
	return s.pieces[name], nil
}

func (s *store) attach(l *Log, names []string) {
	s.t.Helper()
	for _, name := range names {
		if err := l.Attach(name, s.pieces[name]); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *store) holds(text string) bool {
	for _, piece := range s.pieces {
		if bytes.Contains(piece, []byte(text)) {
			return true
		}
	}
	return bytes.Contains(s.root, []byte(text))
}

func said(time int64, text string) Item { return Item{Time: time, Content: events.Text(text)} }

// model is the obvious transcript: a list.
type model []record

func (m model) items(sessionID string) (items []Item) {
	for _, r := range m {
		if r.SessionID == sessionID {
			items = append(items, r.Item)
		}
	}
	return items
}

func (m model) sessions() (sessions []Session) {
	for _, r := range m {
		if !r.Kind.IsMessage() {
			continue
		}
		at := slices.IndexFunc(sessions, func(s Session) bool { return s.ID == r.SessionID })
		if at < 0 {
			at, sessions = len(sessions), append(sessions, Session{ID: r.SessionID, Created: r.Time})
		}
		sessions[at].Updated = max(sessions[at].Updated, r.Time)
		if sessions[at].Title == "" && r.Kind == User {
			sessions[at].Title = r.Content.Text
		}
	}
	slices.SortFunc(sessions, Session.Compare)
	return sessions
}

func TestLogAgreesWithAListWhateverIsSavedOrLoaded(t *testing.T) {
	for seed := range uint64(25) {
		random, disk := rand.New(rand.NewPCG(seed, 0)), newStore(t)
		l, unsaved, want := &Log{}, &Log{}, model{}
		var removed []string
		remove := func(gone func(record) bool) {
			want = slices.DeleteFunc(want, func(r record) bool {
				if gone(r) {
					removed = append(removed, r.ID)
				}
				return gone(r)
			})
		}
		session := "s0"
		for step := range int64(400) {
			if random.IntN(12) == 0 {
				session = fmt.Sprint("s", random.IntN(8))
			}
			switch n := random.IntN(100); {
			case n < 80:
				item := said(1000+step-int64(random.IntN(10)/9*random.IntN(300)), fmt.Sprint(step, strings.Repeat("x", random.IntN(4000))))
				item.ID, item.Kind = fmt.Sprintf("<%d>", step), Kind(random.IntN(3))
				unsaved.Append(session, item)
				item.Position = l.Append(session, item)
				want = append(want, record{item, session})
			case n < 85:
				positions := []uint64{random.Uint64N(uint64(step) + 1), random.Uint64N(uint64(step) + 1), l.last}
				l.Remove(session, positions)
				unsaved.Remove(session, positions)
				remove(func(r record) bool { return r.SessionID == session && slices.Contains(positions, r.Position) })
			case n < 87:
				since := int64(random.IntN(2)) * (1000 + step - 30)
				l.RemoveSince(session, since)
				unsaved.RemoveSince(session, since)
				remove(func(r record) bool { return r.SessionID == session && r.Time >= since })
			case n < 89:
				l.Expire(800 + step)
				unsaved.Expire(800 + step)
				remove(func(r record) bool { return r.Time < 800+step })
				if oldest := l.Oldest(); oldest != 0 && oldest < 800+step {
					t.Fatalf("seed %d: the oldest item, at %d, has expired", seed, oldest)
				}
			case n < 93:
				disk.save(l)
			case n < 96:
				disk.save(l)
				l = disk.load()
			default:
				disk.attach(l, l.Missing(session))
				if !reflect.DeepEqual(l.Items(session), want.items(session)) {
					t.Fatalf("seed %d, step %d: the items of %s differ", seed, step, session)
				}
			}
			if ids := unsaved.IDs(session); len(ids) != len(want.items(session)) {
				t.Fatalf("seed %d, step %d: %s has %d ids", seed, step, session, len(ids))
			}
			if l.Oldest() != unsaved.Oldest() || l.Empty() != unsaved.Empty() {
				t.Fatalf("seed %d, step %d: saving changed when the log expires", seed, step)
			}
		}
		checkPages(t, l.Clone().Reader(disk.fetch), want)
		if !slices.Equal(unsaved.Sessions(), want.sessions()) {
			t.Fatalf("seed %d: the sessions in memory differ", seed)
		}
		disk.attach(l, l.Unscrubbed())
		disk.save(l)
		if at := slices.IndexFunc(removed, disk.holds); at >= 0 || len(disk.pieces) != len(l.Stored()) {
			t.Fatalf("seed %d: removed item %d is still stored, or a piece is left over", seed, at)
		}
	}
}

func checkPages(t *testing.T, r *Reader, want model) {
	t.Helper()
	var sessions []Session
	for page := r.Sessions(nil, 3); len(page) > 0; page = r.Sessions(&page[len(page)-1], 3) {
		sessions = append(sessions, page...)
	}
	if !slices.Equal(sessions, want.sessions()) {
		t.Fatal("the pages of sessions differ")
	}
	for _, s := range sessions {
		items := want.items(s.ID)
		middle := len(items) / 2
		var got []Item
		for _, item := range r.Walk(s.ID, items[middle].Position, true) {
			got = slices.Insert(got, 0, *item)
		}
		got = append(got, items[middle])
		for _, item := range r.Walk(s.ID, items[middle].Position, false) {
			got = append(got, *item)
		}
		if one, _ := r.Session(s.ID); one != s || !reflect.DeepEqual(got, items) || r.Err() != nil {
			t.Fatalf("session %s differs: %v", s.ID, r.Err())
		}
	}
}

func TestTheRootStaysSmallAndAPageFetchesLittle(t *testing.T) {
	for name, sessionOf := range map[string]func(int64) string{
		"5,000 sessions": func(n int64) string { return fmt.Sprint("conversation-", n/2) },
		"one session":    func(int64) string { return "conversation-7" },
	} {
		l, disk := &Log{}, newStore(t)
		l.Append("conversation-7", said(1, "hello"))
		disk.save(l)
		if len(disk.pieces) > 0 {
			t.Error("a new user has a piece")
		}
		for n := range int64(10_000) {
			l.Append(sessionOf(n), said(n+2, strings.Repeat("word ", 60)))
		}
		disk.save(l)
		if index := len(disk.root) - l.tail.Bytes; index > 16<<10 || l.Size() > 128<<10 {
			t.Errorf("%s: the root lists its pieces in %d bytes, and %d stay in memory", name, index, l.Size())
		}
		r := disk.load().Reader(disk.fetch)
		r.Sessions(nil, 20)
		r.Sessions(&Session{Updated: 5000}, 20)
		for range r.Walk("conversation-7", 0, true) {
			break
		}
		if disk.fetched > 12 || r.Err() != nil {
			t.Errorf("%s: %d of %d pieces were fetched: %v", name, disk.fetched, len(disk.pieces), r.Err())
		}
	}
}

func TestALogPastItsBoundKeepsTheNewestAndSavesAtOnce(t *testing.T) {
	l, disk := &Log{}, newStore(t)
	text := strings.Repeat("x", 100_000)
	for n := range int64(MaxBytes/len(text) + 20) {
		l.Append("s", said(n+1, text))
	}
	picture := events.Part{Type: events.PartImage, Image: &events.Image{URL: "data:" + text}}
	l.Append("last", Item{Time: 5000, Content: events.Content{Parts: []events.Part{picture}}})
	l.Append("last", said(5001, strings.Repeat("é", 500_000)))
	disk.save(l)
	l = disk.load()
	disk.attach(l, l.Missing("last"))
	items := l.Items("last")
	if l.Oldest() < 20 || len(items) != 2 || items[0].Content.Size() > 100 || !strings.HasSuffix(items[1].Content.Text, "é"+cutMark) {
		t.Fatalf("the oldest item is at %d, and the last session has %d", l.Oldest(), len(items))
	}
	l.Expire(math.MaxInt64)
	disk.save(l)
	if !l.Empty() || l.Oldest() != 0 || len(disk.pieces) > 0 {
		t.Errorf("%d pieces outlast expiry", len(disk.pieces))
	}
}

func TestAPieceFromBeforeARemovalIsRefused(t *testing.T) {
	l, disk := &Log{}, newStore(t)
	l.Append("s", said(1, "a secret"))
	l.Append("s", said(2, strings.Repeat("x", minPieceBytes)))
	disk.save(l)
	old := disk.pieces["t1"]
	l.Remove("s", []uint64{1})
	disk.attach(l, l.Unscrubbed())
	disk.save(l)
	if err := disk.load().Attach("t1", old); !errors.Is(err, ErrOtherRevision) {
		t.Errorf("got %v", err)
	}
}

func TestASupersededLogsPiecesAreDeleted(t *testing.T) {
	old, rebuilt, disk := &Log{}, &Log{}, newStore(t)
	for n := range int64(3) {
		old.Append("s", said(n+1, strings.Repeat("x", 4*minPieceBytes)))
	}
	disk.save(old)
	rebuilt.Append("s", said(1, strings.Repeat("y", 4*minPieceBytes)))
	rebuilt.Supersede(old.Stored())
	disk.save(rebuilt)
	if len(disk.pieces) != 1 || disk.holds("xx") || !disk.holds("yy") {
		t.Errorf("%d pieces are stored", len(disk.pieces))
	}
}
