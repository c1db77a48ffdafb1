package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
)

// maxOriginalsBytes bounds one user's originals. Past it, a new value is not kept.
const maxOriginalsBytes = 500_000

// verbatim is the kind of an original that is a whole text or JSON value, kept where
// placeholders cannot give it back exactly. No text can name it.
const verbatim redaction.Kind = "json"

// endsWithEpisode reports whether a kind's values go when their session closes.
func endsWithEpisode(kind redaction.Kind) bool {
	return kind == redaction.Card || kind == redaction.Password || kind == redaction.APIKey || kind == verbatim
}

// original is the real value behind a placeholder.
type original struct {
	// Episode is the only one in which it resolves, or 0 if it resolves in all.
	Episode uint64 `cbor:"1,keyasint,omitempty"`
	Token   string `cbor:"2,keyasint"`
	Value   string `cbor:"3,keyasint"`
	// Used is about when a command last held it, or 0 if that is not known.
	Used int64 `cbor:"4,keyasint,omitempty"`

	// ended says that it is kept only until the events that needed it are out.
	ended bool
}

func (o original) size() int { return 30 + len(o.Token) + len(o.Value) }

func (o original) kind() redaction.Kind {
	kind, _ := placeholders.Parse(o.Token)
	return kind
}

func (o original) key() valueKey {
	return valueKey{o.Episode, o.kind(), redaction.Canonical(o.kind(), o.Value)}
}

type valueKey struct {
	episode uint64
	kind    redaction.Kind
	value   string
}

type originals struct {
	byToken map[string]original
	size    int
	// byValue, names and leastUsed are derived from those that have not ended.
	byValue   map[valueKey]string
	names     []string
	leastUsed int64
	// unchecked says that they came from the store, where they may be ahead of the state.
	unchecked bool
	someEnded bool
}

func (o *originals) add(held original) {
	if o.byToken == nil {
		o.byToken, o.byValue, o.leastUsed = map[string]original{}, map[valueKey]string{}, never
	}
	o.byToken[held.Token] = held
	o.size += held.size()
	if held.ended {
		o.someEnded = true
		return
	}
	o.byValue[held.key()], o.leastUsed = held.Token, min(o.leastUsed, held.Used)
	if held.kind() == redaction.Name {
		o.names = append(o.names, held.Value)
	}
}

// all lists the originals, each kind's oldest first.
func (o *originals) all() []original {
	return slices.SortedFunc(maps.Values(o.byToken), func(a, b original) int {
		return cmp.Or(cmp.Compare(len(a.Token), len(b.Token)), cmp.Compare(a.Token, b.Token))
	})
}

// revise changes the originals, drops those for which change returns false, and reports whether any differs.
func (o *originals) revise(change func(*original) (keep bool)) (changed bool) {
	all := o.all()
	*o = originals{unchecked: o.unchecked}
	for _, held := range all {
		before := held
		keep := change(&held)
		changed = changed || !keep || held != before
		if keep {
			o.add(held)
		}
	}
	return changed
}

// end marks originals for [User.DropEndedOriginals].
func (o *originals) end(match func(original) bool) {
	o.revise(func(held *original) bool {
		held.ended = held.ended || match(*held)
		return true
	})
}

// values is what a user's placeholders mean in one episode.
type values struct {
	u *User
	// episode is anyEpisode for a reader of the transcript.
	episode uint64
}

const anyEpisode = ^uint64(0)

func (v values) Last(kind redaction.Kind) int { return v.u.Issued[kind] }

func (v values) Value(token string) (string, bool) {
	held, ok := v.u.originals.byToken[token]
	if !ok || held.ended || held.Episode != 0 && held.Episode != v.episode && v.episode != anyEpisode || !v.u.issued(token) {
		return "", false
	}
	return held.Value, true
}

// issued is false for an original that was stored for a command which a crash kept out of the journal.
func (u *User) issued(token string) bool {
	kind, n := placeholders.Parse(token)
	return n <= u.Issued[kind]
}

func (u *User) issue(issued map[redaction.Kind]int) {
	for kind, n := range issued {
		if u.Issued == nil {
			u.Issued = map[redaction.Kind]int{}
		}
		u.Issued[kind] = max(u.Issued[kind], n)
	}
}

// Originals returns the real values behind the user's placeholders, or nil.
// They are in neither [User.Save] nor any entry.
func (u *User) Originals() []byte {
	if len(u.originals.byToken) == 0 {
		return nil
	}
	return encode(nil, originalsVersion, u.originals.all())
}

// SetOriginals takes back what [User.Originals] returned. They may be newer than the rest of the user.
func (u *User) SetOriginals(stored []byte) error {
	var list []original
	if len(stored) > 0 {
		if err := decode(stored, originalsVersion, &list, decodeOriginals1); err != nil {
			return err
		}
	}
	u.originals = originals{unchecked: true}
	for _, held := range list {
		u.originals.add(held)
	}
	return nil
}

// DropEndedOriginals destroys the originals whose time is over, and reports whether
// there were any. Call it once the user's events are out, and then store [User.Originals].
func (u *User) DropEndedOriginals() bool {
	return u.originals.someEnded && u.originals.revise(func(held *original) bool { return !held.ended })
}

// Reveal returns stored text, or JSON, with real values, and with words for those that are gone.
func (r *Rules) Reveal(u *User, text string, inJSON bool) string {
	if inJSON {
		return placeholders.RestoreJSON(r.Redacted(u, text), values{u, anyEpisode})
	}
	return placeholders.Restore(r.Redacted(u, text), 0, values{u, anyEpisode})
}

// Redacted returns stored text with its placeholders, and with words for the values that are gone.
func (r *Rules) Redacted(u *User, text string) string {
	return r.kinds.Retire(text, values{u, anyEpisode})
}
