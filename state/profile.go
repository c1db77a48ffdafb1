package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// fact is a preference that the model kept with the tool remember.
type fact struct {
	Value string `cbor:"1,keyasint"`
	// SessionID, TurnID and MessageID say where it was called, so that forgetting one removes the other.
	SessionID string `cbor:"2,keyasint,omitempty"`
	TurnID    string `cbor:"3,keyasint,omitempty"`
	MessageID string `cbor:"4,keyasint,omitempty"`
}

// audience is what the system prompt says about the user that comes from outside the session.
type audience struct {
	Profile   map[string]string `cbor:"1,keyasint,omitempty"`
	Frequent  []string          `cbor:"2,keyasint,omitempty"`
	FirstTime bool              `cbor:"3,keyasint,omitempty"`
	// Timezone is "" for the one that the settings name.
	Timezone string `cbor:"4,keyasint,omitempty"`
}

// profile returns the preferences that a channel or the user set, with the model's facts. It must not be changed.
func (u *User) profile() map[string]string {
	if len(u.Facts) == 0 {
		return u.Profile
	}
	all := make(map[string]string, len(u.Facts)+len(u.Profile))
	for key, fact := range u.Facts {
		all[key] = fact.Value
	}
	maps.Copy(all, u.Profile)
	return all
}

// factsFrom returns the keys of the facts that the model took from what is removed.
func (u *User) factsFrom(r *removal) (keys []string) {
	match := r.matcher()
	for _, key := range slices.Sorted(maps.Keys(u.Facts)) {
		if learnt := u.Facts[key]; r.covers(learnt.SessionID) && match(learnt.MessageID, learnt.TurnID) {
			keys = append(keys, key)
		}
	}
	return keys
}

// mergeProfile returns preferences with an update, in which an empty value removes one. It changes neither.
func mergeProfile(profile map[string]string, update events.Profile) map[string]string {
	if len(update) == 0 {
		return profile
	}
	merged := make(map[string]string, len(profile)+len(update))
	maps.Copy(merged, profile)
	maps.Copy(merged, update)
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	return merged
}

func (u *User) updateProfile(update events.Profile) {
	u.Profile = mergeProfile(u.Profile, update)
	for key := range update {
		delete(u.Facts, key)
	}
}

func (d *decider) checkProfile() *events.Rejection {
	if n := len(mergeProfile(d.u.Profile, d.e.Command.Profile)); n > events.MaxProfileEntries {
		return events.Reject(events.CodeTooLarge, `the user's profile would have %d entries and the limit is %d; remove some by setting them to ""`, n, events.MaxProfileEntries)
	}
	return nil
}

// audience records what the session's system prompt is to say, if that changes. What
// would change it without need is settled by the episode's first turn.
func (d *decider) audience(s *session) {
	c, next := &d.e.Command, s.Audience
	profile := d.u.profile()
	for _, key := range d.e.ForgottenKeys {
		profile = mergeProfile(profile, events.Profile{key: ""})
	}
	next.Profile, next.Timezone = mergeProfile(profile, c.Profile), cmp.Or(c.Timezone, d.u.Timezone)
	if s.Turns == 0 {
		next.Frequent, next.FirstTime = d.u.frequentTopics(), !d.u.Returning
	} else if maps.Equal(next.Profile, s.Audience.Profile) && next.Timezone == s.Audience.Timezone {
		return
	}
	d.e.Audience = &next
}

// zone returns a user's time zone. One that this release does not know counts as UTC.
func (r *Rules) zone(name string) *time.Location {
	return cmp.Or(settings.Zone(cmp.Or(name, r.settings.Conversation.Timezone)), time.UTC)
}

// dayOf numbers the calendar days of a zone.
func dayOf(t time.Time) int64 {
	_, offset := t.Zone()
	return (t.Unix() + int64(offset)) / (24 * 60 * 60)
}

func profileSize(profile map[string]string) (size int) {
	for key, value := range profile {
		size += 48 + len(key) + len(value)
	}
	return size
}
