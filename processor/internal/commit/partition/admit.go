package partition

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/commit/timers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// traceparent is the W3C form. Anything else in that header is dropped, not copied.
var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// The rate limit counts what keeps other users waiting as several commands.
const (
	bytesPerCommand = 32 << 10
	erasureCost     = 20
)

// arrival is an inbox message that has been decoded, authenticated and authorized.
type arrival struct {
	message store.Message
	// tick is set in place of the rest when the message is a timer's.
	tick   *timers.Tick
	userID string
	user   keyring.Ref
	input  state.Input
	// undecided means that the token's issuer is unreachable and its key unknown.
	undecided bool
}

// admit does everything for a message that needs no user state.
func (p *Partition) admit(m store.Message, a *arrival) {
	*a = arrival{message: m, input: state.Input{Time: m.Time.UTC(), Position: m.Seq}}
	if m.Subject == p.subjects.Tick {
		tick, err := timers.ReadTick(m.Data)
		if err != nil {
			p.log.Warn().Err(err).Msg("ignored a timer that cannot be read")
		}
		a.tick = &tick
		return
	}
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
		a.input.Rejection = events.Reject(events.CodeUnauthenticated, "the token could not be verified")
		errors.As(err, &a.input.Rejection)
	default:
		a.input.Sender, a.input.Rejection = identity.Authorize(p.config.Settings, principal, a.userID, &a.input.Command)
		if misaddressed != nil {
			a.input.Rejection = misaddressed
		} else if invalid != nil {
			a.input.Rejection = invalid
		}
		if a.input.Sender.Kind == identity.Ops && a.input.Rejection == nil { // at any log level, like an operator's calls
			p.log.Log().Str(zerolog.LevelFieldName, "info").Str("operator", identity.Pseudonym(principal.Subject)).
				Str("call", string(a.input.Command.Type)).Str("user", identity.Pseudonym(a.userID)).Msg("operator's call")
		}
	}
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

// limit applies the user's rate limit, on the broker's clock so that a backlog
// refuses nobody. Workers, tool runners and operators are never limited.
func (p *Partition) limit(s *slot, a *arrival) *events.Rejection {
	in := &a.input
	if in.Sender.Kind != identity.User && in.Sender.Kind != identity.Channel {
		return nil
	}
	limits := p.config.Settings.Limits
	if s.limiter == nil || s.limiter.Burst() != limits.Burst || s.limiter.Limit() != rate.Limit(limits.TurnsPerMinute)/60 {
		s.limiter = rate.NewLimiter(rate.Limit(limits.TurnsPerMinute)/60, limits.Burst)
	}
	cost := 1 + len(a.message.Data)/bytesPerCommand
	if in.Command.Type == events.CommandErase || in.Command.Type == events.CommandForget {
		cost = erasureCost
	}
	if s.limiter.AllowN(in.Time, min(cost, limits.Burst)) {
		return nil
	}
	return events.Reject(events.CodeRateLimited, "this user sent more than %v commands a minute; wait, then send it again", limits.TurnsPerMinute)
}

// embedRemotely fetches the vectors of a run of commands in one call. Past its
// deadline the turns go on without them.
func (p *Partition) embedRemotely(ctx context.Context, arrivals []arrival) {
	var texts []string
	var inputs []*state.Input
	for i := range arrivals {
		if a := &arrivals[i]; a.tick == nil && !a.undecided && a.input.Rejection == nil {
			var text string
			_ = users.Safely(func() { text = p.config.Rules.TextToEmbed(&a.input.Command) }) // the fold meets it again
			if text != "" {
				texts, inputs = append(texts, text), append(inputs, &a.input)
			}
		}
	}
	if len(texts) == 0 {
		return
	}
	vectors, err := p.Remote.Embed(ctx, texts)
	if err != nil {
		p.Metrics.EmbedderFailure.Inc()
		p.embedderLog.Warn().Err(err).Msg("the embedder failed; turns go on with no topic change")
	}
	for i, vector := range vectors {
		inputs[i].Vector = vector
	}
}
