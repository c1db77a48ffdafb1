package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
)

// This file decides when the values behind placeholders go, and puts words in their place.

// endedEarly is the reason of a step that ends values for a close or a forget command, and not for their age.
const endedEarly = "early"

// tokenSet is placeholders in a compact stored form: for each kind, the gaps between their rising numbers.
type tokenSet map[redaction.Kind][]int

func packTokens(tokens map[string]bool) tokenSet {
	set := tokenSet{}
	for token := range tokens {
		kind, n := placeholders.Parse(token)
		set[kind] = append(set[kind], n)
	}
	for _, numbers := range set {
		slices.Sort(numbers)
		for i := len(numbers) - 1; i > 0; i-- {
			numbers[i] -= numbers[i-1]
		}
	}
	return set
}

func (set tokenSet) unpack() map[string]bool {
	tokens := map[string]bool{}
	for kind, gaps := range set {
		n := 0
		for _, gap := range gaps {
			n += gap
			tokens[redaction.Placeholder(kind, n)] = true
		}
	}
	return tokens
}

// collector returns a function that adds a text's placeholders to tokens, and returns the text as it is.
func (r *Rules) collector(tokens map[string]bool) func(string) string {
	return func(text string) string {
		return r.kinds.Each(text, func(token string, _ redaction.Kind) string {
			tokens[token] = true
			return token
		})
	}
}

// valueExpiry is when a value goes. Its last use is known only to within a step.
func (r *Rules) valueExpiry(u *User, used int64) int64 {
	return r.valueLife.expiry(after(cmp.Or(used, u.Active), r.valueLife.step))
}

func (r *Rules) nextValueExpiry(u *User) int64 {
	if len(u.originals.byValue) == 0 {
		return never
	}
	return r.valueExpiry(u, u.originals.leastUsed)
}

// expiredValues returns the step that ends the values whose time is over, and renews those that something still holds.
func (d *decider) expiredValues(now int64) step {
	gone, kept := map[string]bool{}, map[string]bool{}
	standing, remembered := d.standingTokens(), map[string]bool{}
	collect := d.collector(remembered)
	d.u.memory.Rewrite(collect)
	for _, s := range d.u.Sessions {
		for i := range s.History.Messages { // on their way into memory
			collect(s.History.Messages[i].Text())
		}
	}
	for token, held := range d.u.originals.byToken {
		switch kind := held.kind(); {
		case held.ended || d.valueExpiry(d.u, held.Used) > now:
		case standing[token] || remembered[token] && (kind == redaction.Address || kind == redaction.Name):
			kept[token] = true
		default:
			gone[token] = true
		}
	}
	return step{Kind: stepEndValues, Time: now, Gone: packTokens(gone), Kept: packTokens(kept)}
}

// standingTokens are those of the instructions, the profile and the calls that wait for approval.
func (d *decider) standingTokens() map[string]bool {
	tokens := map[string]bool{}
	collect := d.collector(tokens)
	for _, value := range d.u.profile() {
		collect(value)
	}
	for _, s := range d.u.Sessions {
		collect(s.Instructions)
		for c := range s.pendingCalls {
			collect(string(c.Pending.Arguments))
			tokens[c.Pending.RealArguments] = true
		}
	}
	return tokens
}

// endSecrets takes the step that must come before a session closes, if the user gave it cards, passwords or keys.
func (d *decider) endSecrets(a *applier, s *session, at int64) {
	gone := map[string]bool{}
	for token, held := range d.u.originals.byToken {
		if held.Episode == s.Episode && !held.ended && held.kind() != verbatim {
			gone[token] = true
		}
	}
	d.endValues(a, gone, at)
}

func (d *decider) endValues(a *applier, gone map[string]bool, at int64) {
	d.takeRecordedEnds(a, func(next step) bool { return next.Time <= at && next.Seq <= d.u.seq })
	if len(gone) > 0 {
		a.take(step{Kind: stepEndValues, Time: at, Gone: packTokens(gone), Reason: endedEarly})
	}
}

// takeRecordedEnds ends, while they are due, the values that ended when the entry
// was first decided. Deciding afresh has no originals to go by.
func (d *decider) takeRecordedEnds(a *applier, due func(step) bool) {
	for ; d.recorded != nil && d.recordedSteps < len(d.recorded.Steps); d.recordedSteps++ {
		switch next := d.recorded.Steps[d.recordedSteps]; {
		case next.Kind != stepEndValues:
		case !due(next):
			return
		default:
			a.take(next)
		}
	}
}

// retireFormat1Placeholders ends the placeholders that format 1 left in closed sessions and memories without a value.
func (d *decider) retireFormat1Placeholders(a *applier) {
	gone := map[string]bool{}
	d.rewriteUser(d.collector(gone), d.e.At)
	maps.DeleteFunc(gone, func(token string, _ bool) bool {
		_, held := values{d.u, anyEpisode}.Value(token)
		return held || !d.keepsOriginals()
	})
	a.take(step{Kind: stepEndValues, Time: d.e.At, Gone: packTokens(gone)})
}

func (a *applier) endValues(next step) {
	gone, kept := next.Gone.unpack(), next.Kept.unpack()
	a.u.DeadPlaceholders = false
	a.u.originals.revise(func(held *original) bool {
		held.ended = held.ended || gone[held.Token]
		if kept[held.Token] {
			held.Used = max(held.Used, next.Time)
		}
		return true
	})
	a.out.OriginalsChanged = a.out.OriginalsChanged || len(kept) > 0 && len(a.u.originals.byToken) > 0
	if len(gone) == 0 {
		return
	}
	a.adapt()
	a.rewriteUser(func(text string) string {
		return redaction.ReplacePlaceholders(text, func(token string) string {
			if kind, _ := placeholders.Parse(token); gone[token] {
				return placeholders.Gone(kind)
			}
			return token
		})
	}, next.Time)
	for _, s := range a.u.Sessions {
		s.measure()
	}
}

// rewriteUser changes every text that the user holds. The transcript is changed as it is read.
func (w *work) rewriteUser(change func(string) string, now int64) {
	u := w.u
	u.memory.Rewrite(change)
	u.results.rewrite(change)
	u.Profile = rewriteMap(u.Profile, change)
	for key, fact := range u.Facts {
		fact.Value = change(fact.Value)
		u.Facts[key] = fact
	}
	for _, s := range u.Sessions {
		s.Instructions, s.Plan, s.preamble = change(s.Instructions), change(s.Plan), nil
		s.Audience.Profile = rewriteMap(s.Audience.Profile, change)
		if len(s.Turn.Metadata) > 0 {
			s.Turn.Metadata = []byte(change(string(s.Turn.Metadata)))
		}
		s.Recalled = slices.Clone(s.Recalled) // an entry shares them
		for i := range s.Recalled {
			s.Recalled[i].Text = change(s.Recalled[i].Text)
		}
		for i := range s.Topics.Openers {
			s.Topics.Openers[i].Text = strings.Clone(change(s.Topics.Openers[i].Text))
		}
		editor := w.editAt(u.id, s, now)
		editor.Rewrite(change)
	}
}

// rewriteMap returns a copy, since sessions and entries share profiles.
func rewriteMap(texts map[string]string, change func(string) string) map[string]string {
	texts = maps.Clone(texts)
	for key, text := range texts {
		texts[key] = change(text)
	}
	return texts
}
