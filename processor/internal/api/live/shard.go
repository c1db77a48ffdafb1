package live

import (
	"container/list"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turnfold/turnfold/events"
)

const (
	// keepEnded is how long a log can be replayed after its end, memory allowing.
	keepEnded = 5 * time.Minute
	// keepIdle is how long a draft or an unfinished log is kept without a sign of life.
	keepIdle = 10 * time.Minute
	// keepRejection gives the sender of a command time to ask what became of it.
	keepRejection = 30 * time.Second
	// keepDeletion is how long the deletion of a session is remembered.
	keepDeletion = time.Hour
)

// shard is what the relay holds for one partition. All of it can be lost: the history is the truth.
type shard struct {
	// claimed and populated are read without the lock, so that an idle relay costs commits nothing.
	claimed, populated atomic.Bool

	mu    sync.Mutex
	users map[string]map[string]*session
	// rejections holds the HTTP API's refused commands, by inbox sequence.
	rejections map[uint64]rejection
	// ended lists the finished logs, oldest first.
	ended list.List
	// endedBytes and draftBytes each stay within budget.
	endedBytes, draftBytes, budget int
}

type rejection struct {
	*events.Rejection
	userID string
	time   time.Time
}

// session exists while any of its fields is in use.
type session struct {
	userID, id string
	open       []*turnLog
	ended      map[string]*turnLog
	// draft is the answer being written. Those in opening still wait for the user's state.
	draft   *draft
	opening []*draft
	// rebuilding counts readers of the history, who start again if changes has moved.
	rebuilding, changes int
	deleted             time.Time
}

func (sh *shard) find(userID, sessionID string) *session { return sh.users[userID][sessionID] }

// ensure returns a session, which the caller must use or release.
func (sh *shard) ensure(userID, sessionID string) *session {
	s := sh.find(userID, sessionID)
	if s == nil {
		s = &session{userID: userID, id: sessionID}
		if sh.users[userID] == nil {
			sh.users[userID] = map[string]*session{}
		}
		sh.users[userID][sessionID] = s
		sh.populated.Store(true)
	}
	return s
}

// release forgets a session if nothing in it is in use.
func (sh *shard) release(s *session) {
	inUse := len(s.open)+len(s.ended)+len(s.opening)+s.rebuilding > 0 || s.draft != nil || !s.deleted.IsZero()
	if inUse || sh.find(s.userID, s.id) != s {
		return
	}
	delete(sh.users[s.userID], s.id)
	if len(sh.users[s.userID]) == 0 {
		delete(sh.users, s.userID)
		sh.populated.Store(len(sh.users) > 0)
	}
}

func (sh *shard) log(key Key) *turnLog {
	s := sh.find(key.UserID, key.SessionID)
	if s == nil {
		return nil
	}
	for _, l := range slices.Backward(s.open) {
		if l.ID == key.ID || key.ID == "" {
			return l
		}
	}
	return s.ended[key.ID]
}

// start adds an unfinished log, which takes up what has been shown of the session's draft.
func (s *session) start(l *turnLog) {
	l.session, s.open = s, append(s.open, l)
	if d := s.draft; d != nil && d.shown > 0 {
		l.write(d.replyTo, string(d.real[:d.shown]))
	}
}

// endAll ends every unfinished log of a session.
func (sh *shard) endAll(s *session, result Result) {
	for _, l := range s.open {
		l.end(result)
		sh.keep(s, l)
	}
	s.open = nil
}

// keep stores an ended log, at the cost of the oldest others.
func (sh *shard) keep(s *session, l *turnLog) {
	if former := s.ended[l.ID]; former != nil {
		sh.evict(former)
	}
	if s.ended == nil {
		s.ended = map[string]*turnLog{}
	}
	l.session, l.kept, l.bytes = s, sh.ended.PushBack(l), l.size()
	s.ended[l.ID] = l
	sh.endedBytes += l.bytes
	for sh.endedBytes > sh.budget && sh.ended.Len() > 1 {
		oldest := sh.ended.Front().Value.(*turnLog)
		sh.evict(oldest)
		sh.release(oldest.session)
	}
}

func (sh *shard) evict(l *turnLog) {
	sh.ended.Remove(l.kept)
	sh.endedBytes -= l.bytes
	delete(l.session.ended, l.ID)
}

func (sh *shard) evictAll(s *session) {
	for _, l := range s.ended {
		sh.evict(l)
	}
}

// dropLogs removes a session's logs. Their readers ask again, and get what the history still has.
func (sh *shard) dropLogs(s *session) {
	for _, l := range s.open {
		l.wake()
	}
	s.open = nil
	s.changes++
	sh.evictAll(s)
}

// dropText removes all of a session's text.
func (sh *shard) dropText(s *session) {
	sh.dropLogs(s)
	sh.dropDraft(s)
	s.opening = nil
}

// reset empties the shard when its partition comes or goes.
func (sh *shard) reset(claimed bool) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for _, sessions := range sh.users {
		for _, s := range sessions {
			sh.dropText(s)
		}
	}
	sh.users, sh.rejections = map[string]map[string]*session{}, map[uint64]rejection{}
	sh.populated.Store(false)
	sh.claimed.Store(claimed)
}

// sweep removes what has been kept long enough.
func (sh *shard) sweep(now time.Time) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for position, r := range sh.rejections {
		if now.Sub(r.time) > keepRejection {
			delete(sh.rejections, position)
		}
	}
	for sh.ended.Len() > 0 && now.Sub(sh.ended.Front().Value.(*turnLog).active) > keepEnded {
		sh.evict(sh.ended.Front().Value.(*turnLog))
	}
	for _, sessions := range sh.users {
		for _, s := range sessions {
			s.open = slices.DeleteFunc(s.open, func(l *turnLog) bool { return now.Sub(l.active) > keepIdle })
			if s.draft != nil && now.Sub(s.draft.active) > keepIdle {
				sh.dropDraft(s)
			}
			if now.Sub(s.deleted) > keepDeletion {
				s.deleted = time.Time{}
			}
			sh.release(s)
		}
	}
}
