package state

import "github.com/turnfold/turnfold/events"

// usage totals what workers reported for a user.
type usage struct {
	ByPersona map[string]events.Usage `cbor:"1,keyasint,omitempty"`
	// Tokens were used on Day, in the user's time zone. Day never goes back, so changing zones gains nothing.
	Day    int64 `cbor:"2,keyasint,omitempty"`
	Tokens int   `cbor:"3,keyasint,omitempty"`
}

func (r *Rules) today(u *User, now int64) int64 { return dayOf(timeOf(now).In(r.zone(u.Timezone))) }

func (r *Rules) tokensToday(u *User, now int64) int {
	if u.Usage.Tokens == 0 || r.today(u, now) > u.Usage.Day {
		return 0
	}
	return u.Usage.Tokens
}

// overBudget reports whether the user may have no more windows today, with more tokens counted in.
func (r *Rules) overBudget(u *User, now int64, more int) bool {
	limit := r.settings.Limits.TokensPerDay
	return limit > 0 && r.tokensToday(u, now)+more >= limit
}

// countUsage adds the usage of the command's answer, whose events start at an index of the outcome's.
func (a *applier) countUsage(s *session, firstEvent int) {
	used, total := a.e.Command.Usage, &a.u.Usage
	if used == (events.Usage{}) {
		return
	}
	total.Tokens = a.tokensToday(a.u, a.now) + used.TotalTokens
	total.Day = max(total.Day, a.today(a.u, a.now))
	if total.ByPersona == nil {
		total.ByPersona = map[string]events.Usage{}
	}
	name := a.persona(s).Name
	sum := total.ByPersona[name]
	sum.Add(used)
	total.ByPersona[name] = sum
	if firstEvent < len(a.out.Events) {
		a.out.Events[firstEvent].Persona, a.out.Events[firstEvent].Usage = name, used
	}
}
