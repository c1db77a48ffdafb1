package offline

import (
	"cmp"
	"container/heap"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/state"
)

// folded is the events of one input or one timer, with their place in the output.
type folded struct {
	// index is the input's place in its batch. Timers that it set off come before it, by due and user.
	index  int
	due    int64
	user   string
	events []state.Output
}

// shard folds the inputs of some of the users, and keeps their timers.
type shard struct {
	rules         *state.Rules
	number, count uint64
	users         map[string]*held
	timers        timers
}

type held struct {
	*state.User
	rules *state.Rules
	// armed is when to look at the user again. It is never after their deadline, and moves later only when it comes.
	armed int64
	place int // in timers
}

func newShard(rules *state.Rules, number, count int) *shard {
	return &shard{rules: rules, number: uint64(number), count: uint64(count), users: map[string]*held{}}
}

func (s *shard) run(batches <-chan *batch) {
	for b := range batches {
		done := make([]folded, 0, len(b.inputs))
		for i := range b.inputs {
			in := &b.inputs[i]
			done = s.fire(done, i, in.Time.UnixNano())
			if xxhash.Sum64String(in.user)%s.count == s.number {
				done = append(done, folded{index: i, due: math.MaxInt64, events: s.fold(in)})
			}
		}
		b.folded <- done
	}
}

// fire sets off the timers that are due by now.
func (s *shard) fire(done []folded, index int, now int64) []folded {
	for len(s.timers) > 0 && s.timers[0].armed <= now {
		user := s.timers[0]
		if due := user.deadline(); due <= now {
			outcome := user.rules.Apply(user.User, state.Input{Time: time.Unix(0, due), Tick: true})
			user.DropEndedOriginals()
			done = append(done, folded{index: index, due: due, user: user.ID(), events: outcome.Events})
		}
		user.armed = user.deadline()
		heap.Fix(&s.timers, 0)
	}
	return done
}

func (s *shard) fold(in *input) []state.Output {
	user := s.users[in.user]
	if user == nil && in.Rejection != nil {
		return s.rules.Apply(state.NewUser(in.user, 0), in.Input).Events
	}
	if user == nil {
		user = &held{User: state.NewUser(in.user, 0), rules: s.rules, armed: math.MaxInt64}
		s.users[in.user] = user
		heap.Push(&s.timers, user)
	}
	user.rules = cmp.Or(in.rules, user.rules)
	outcome := user.rules.Apply(user.User, in.Input)
	user.DropEndedOriginals()
	if due := user.deadline(); due < user.armed {
		user.armed = due
		heap.Fix(&s.timers, user.place)
	}
	return outcome.Events
}

func (user *held) deadline() int64 {
	if due := user.rules.Deadline(user.User); !due.IsZero() {
		return due.UnixNano()
	}
	return math.MaxInt64
}

// timers is a heap of all of a shard's users, the earliest armed first.
type timers []*held

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].armed < t[j].armed }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].place, t[j].place = i, j
}

func (t *timers) Push(x any) {
	user := x.(*held)
	user.place, *t = len(*t), append(*t, user)
}

func (t *timers) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}
