package state

import (
	"maps"
	"slices"

	"github.com/turnfold/turnfold/policies/redaction"
)

// maxOriginalsBytes bounds one user's originals. Past it, a new placeholder has no value.
const maxOriginalsBytes = 500_000

// original is the real value behind a placeholder of one episode of a session.
type original struct {
	Episode uint64 `cbor:"1,keyasint,omitempty"`
	Token   string `cbor:"2,keyasint"`
	Value   string `cbor:"3,keyasint"`
}

func (o original) size() int { return 20 + len(o.Token) + len(o.Value) }

func (o original) key() valueKey {
	kind, _ := parsePlaceholder(o.Token)
	return valueKey{o.Episode, kind, redaction.Canonical(kind, o.Value)}
}

type valueKey struct {
	episode uint64
	kind    redaction.Kind
	value   string
}

type originals struct {
	byToken map[string]original
	byValue map[valueKey]string
	size    int
	// unchecked says that they came from the store, where they may be ahead of the state.
	unchecked bool
	// someClosed says that some may belong to a session that is not open.
	someClosed bool
}

func (o *originals) add(held original) {
	if o.byToken == nil {
		o.byToken, o.byValue = map[string]original{}, map[valueKey]string{}
	}
	o.byToken[held.Token], o.byValue[held.key()] = held, held.Token
	o.size += held.size()
}

func (o *originals) value(episode uint64, token string) (string, bool) {
	if held, ok := o.byToken[token]; ok && held.Episode == episode {
		return held.Value, true
	}
	return "", false
}

// original returns the value behind a placeholder, unless it was stored for a command that a crash kept out of the journal.
func (u *User) original(episode uint64, token string) (string, bool) {
	if kind, n := parsePlaceholder(token); n > u.Issued[kind] {
		return "", false
	}
	return u.originals.value(episode, token)
}

func (o *originals) of(episode uint64) func(token string) (string, bool) {
	return func(token string) (string, bool) { return o.value(episode, token) }
}

func (o *originals) drop(unwanted func(original) bool) (dropped bool) {
	for token, held := range o.byToken {
		if unwanted(held) {
			delete(o.byToken, token)
			delete(o.byValue, held.key())
			o.size -= held.size()
			dropped = true
		}
	}
	if len(o.byToken) == 0 {
		o.byToken, o.byValue = nil, nil
	}
	return dropped
}

// Originals returns the real values behind the user's placeholders, or nil.
// They are in neither [User.Save] nor any entry.
func (u *User) Originals() []byte {
	if len(u.originals.byToken) == 0 {
		return nil
	}
	return encode(nil, originalsVersion, slices.Collect(maps.Values(u.originals.byToken)))
}

// SetOriginals takes back what [User.Originals] returned. They may be newer than the rest of the user.
func (u *User) SetOriginals(stored []byte) error {
	var list []original
	if len(stored) > 0 {
		if err := decode(stored, originalsVersion, &list, decodeOriginals1); err != nil {
			return err
		}
	}
	u.originals = originals{unchecked: true, someClosed: true}
	for _, held := range list {
		u.originals.add(held)
	}
	return nil
}

// DropEndedOriginals destroys the originals of sessions that are not open,
// and reports whether there were any. Call it once their events are out.
func (u *User) DropEndedOriginals() bool {
	if !u.originals.someClosed {
		return false
	}
	u.originals.someClosed = false
	return u.originals.drop(func(held original) bool { return !u.episode(held.Episode).isOpen() })
}

// dropUnissuedOriginals destroys what was stored for a command that a crash kept out of the journal.
func (u *User) dropUnissuedOriginals() bool {
	if !u.originals.unchecked {
		return false
	}
	u.originals.unchecked = false
	return u.originals.drop(func(held original) bool {
		kind, n := parsePlaceholder(held.Token)
		return n > u.Issued[kind]
	})
}
