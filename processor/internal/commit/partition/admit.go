package partition

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/commit/timers"
	"github.com/turnfold/turnfold/processor/internal/runners/embedder"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// traceparent is the W3C form. Anything else in that header is dropped, not copied.
var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

var errUnverified = events.Reject(events.CodeUnauthenticated, "the token could not be verified")

// step is what the fold does with an arrival.
type step uint8

const (
	foldIt step = iota
	wakeUsers
	holdIt
	dropIt
)

// arrival is an inbox message that has been decoded, authenticated and authorized.
type arrival struct {
	message store.Message
	step    step
	// tick is set in place of the user and the command when the message is a timer's.
	tick   timers.Tick
	userID string
	user   keyring.Ref
	input  state.Input
	// principal is nil unless the token was verified.
	principal *identity.Principal
	// undecided means that the token's issuer is unreachable and its key unknown.
	undecided bool
	// wasHeld means that the command is the first that waits in its user's hold.
	wasHeld bool
}

// admit does everything for a message that needs no user state, and adds what follows to p.arrivals.
func (p *Partition) admit(m store.Message) error {
	if m.Subject == p.subjects.Tick {
		tick, err := timers.ReadTick(m.Data)
		if errors.Is(err, state.ErrLaterFormat) {
			return err
		}
		if err != nil {
			p.reportLoss(timersStream, "a timer is damaged; `turnfold replay --rebuild` sets all timers again")
		}
		p.arrivals = append(p.arrivals, arrival{message: m, step: wakeUsers, tick: tick})
		return nil
	}
	a := p.decode(m)
	if h := p.holds.byUser[a.user]; !a.undecided && (h == nil || len(h.blocked) == 0) {
		p.admitDecided(a)
		return nil
	}
	p.arrivals = append(p.arrivals, arrival{message: m, step: holdIt, user: a.user})
	erases := !a.undecided && a.input.Rejection == nil && a.input.Command.Type == events.CommandErase
	if within := p.holds.block(a.user, m); erases || !within {
		p.unblock(p.holds.byUser[a.user], true)
	}
	return nil
}

// admitDecided applies the limits, before a refused command can cost a load or an embedding.
func (p *Partition) admitDecided(a arrival) {
	in := &a.input
	if in.Rejection == nil {
		in.Rejection = p.limitRate(&a)
	}
	p.Metrics.Commands.Inc()
	switch {
	case in.Rejection != nil && !p.mayReject(&a):
		a.step = dropIt
		p.Metrics.Dropped.WithLabelValues(string(in.Rejection.Code)).Inc()
		if p.Observer != nil {
			dropped := *in // so that no arrival is moved to the heap
			p.Observer.Dropped(p.index, a.userID, &dropped)
		}
	case in.Rejection == nil && in.Sender.Kind == identity.Ops: // at any log level, like an operator's calls
		p.log.Log().Str(zerolog.LevelFieldName, "info").Str("operator", identity.Pseudonym(a.principal.Subject)).
			Str("call", string(in.Command.Type)).Str("user", identity.Pseudonym(a.userID)).Msg("operator's call")
	}
	p.arrivals = append(p.arrivals, a)
}

// decode reads a command and judges its token.
func (p *Partition) decode(m store.Message) arrival {
	a := arrival{message: m, input: state.Input{Time: m.Time.UTC(), Position: m.Seq}}
	var misaddressed, invalid *events.Rejection
	a.userID, misaddressed = userOf(strings.TrimPrefix(m.Subject, p.subjects.Inbox))
	a.user = p.Ring.Ref(a.userID)
	a.input.Command, invalid = events.DecodeCommand(m.Data)
	if trace := header(m.Header, events.TraceHeader); traceparent.MatchString(trace) {
		a.input.Trace = trace
	}

	principal, err := p.authenticate(m)
	switch {
	case errors.Is(err, issuers.ErrKeysUnavailable):
		a.undecided = true
	case err != nil:
		rejection, _ := errors.AsType[*events.Rejection](err)
		a.input.Rejection = cmp.Or(rejection, errUnverified)
	default:
		var forbidden *events.Rejection
		a.input.Sender, forbidden = identity.Authorize(p.config.Settings, principal, a.userID, &a.input.Command)
		a.input.Rejection, a.principal = cmp.Or(misaddressed, invalid, forbidden), principal
	}
	return a
}

func (p *Partition) undecided(m store.Message) bool {
	_, err := p.authenticate(m)
	return errors.Is(err, issuers.ErrKeysUnavailable)
}

func (p *Partition) authenticate(m store.Message) (*identity.Principal, error) {
	scheme, token, _ := strings.Cut(header(m.Header, events.AuthorizationHeader), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, events.Reject(events.CodeUnauthenticated, `send the header "Authorization: Bearer <JWT>"; "turnfold token" makes a JWT`)
	}
	return p.Verifier.Verify(strings.TrimSpace(token), m.Time)
}

// header finds a header in any letter case, as HTTP libraries vary it.
func header(headers nats.Header, name string) string {
	for key, values := range headers {
		if len(values) > 0 && strings.EqualFold(key, name) {
			return values[0]
		}
	}
	return ""
}

// userOf returns the user that a subject token names, or something to address the rejection to.
func userOf(token string) (string, *events.Rejection) {
	id, err := events.Unescape(token)
	if err != nil {
		return token[:min(len(token), events.MaxIDBytes)], events.Reject(events.CodeInvalid,
			"the subject's user id is not escaped: write each byte outside A-Za-z0-9_- as =XX in upper-case hex")
	}
	if len(id) > events.MaxIDBytes {
		return id[:events.MaxIDBytes], events.Reject(events.CodeTooLarge, "the user id is longer than %d bytes", events.MaxIDBytes)
	}
	return id, nil
}

// embedRemotely fetches the vectors of the accepted arrivals in one call. Past its
// deadline the turns go on without them.
func (p *Partition) embedRemotely(ctx context.Context) {
	var inputs []*state.Input
	for i := range p.arrivals {
		if a := &p.arrivals[i]; a.step == foldIt && !p.cache.users[a.user].Secrets.Quarantine {
			inputs = append(inputs, &a.input)
		}
	}
	var err error
	_ = users.Safely(func() { err = embedder.Fill(ctx, p.Remote, p.config.Rules, inputs) }) // the fold meets a panic again
	if err != nil {
		p.Metrics.EmbedderFailure.Inc()
		p.sampledLog.Warn().Err(err).Msg("the embedder failed; turns go on with no topic change")
	}
}
