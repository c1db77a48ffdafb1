package transcript

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

const (
	// version is the first byte of a root and of a piece.
	version = 1
	// maxChanged bounds the pieces that one Save writes or deletes.
	maxChanged = 200
)

var (
	// ErrLaterFormat means that a later release wrote the data, which is not damaged.
	ErrLaterFormat = errors.New("the stored transcript needs an upgrade of Turnfold")
	// ErrOtherRevision means that a piece is not the one that the root describes. A reader
	// who got the two at different times should get both again.
	ErrOtherRevision = errors.New("the transcript's piece does not belong to its root")
	errDamaged       = errors.New("the stored transcript is damaged")
)

// root is the part of a log that every Save writes.
type root struct {
	Last    uint64    `cbor:"1,keyasint,omitempty"`
	Pieces  []segment `cbor:"2,keyasint,omitempty"`
	Tail    segment   `cbor:"3,keyasint,omitzero"`
	Items   []byte    `cbor:"4,keyasint,omitempty"`
	Dropped []string  `cbor:"5,keyasint,omitempty"`
}

// piece is a segment's items as they are stored.
type piece struct {
	From     uint64 `cbor:"1,keyasint,omitempty"`
	To       uint64 `cbor:"2,keyasint,omitempty"`
	Revision uint64 `cbor:"3,keyasint,omitempty"`
	Items    []byte `cbor:"4,keyasint,omitempty"`
}

func encode(value any, size int) []byte {
	return appendCBOR(append(make([]byte, 0, size+128), version), value)
}

func decode(stored []byte, into any) error {
	switch {
	case len(stored) == 0 || stored[0] < version:
		return errDamaged
	case stored[0] > version:
		return fmt.Errorf("%w: it has format %d, and this release reads up to format %d", ErrLaterFormat, stored[0], version)
	}
	if err := decoder.Unmarshal(stored[1:], into); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}

// Save returns the root, which is nil for a log that never had an item, and the pieces that
// changed since the last Save or Load. A nil piece is to be deleted. The caller must store all
// of it in one atomic write, since the pieces leave memory. There are at most 200, each under 850 KB.
func (l *Log) Save() (stored []byte, changed map[string][]byte) {
	change := func(name string, value []byte) {
		if changed == nil {
			changed = map[string][]byte{}
		}
		changed[name] = value
	}
	l.ids = nil
	l.mergeNewPieces()
	room := maxChanged - l.countNewPieces()
	for i := range l.pieces {
		p := &l.pieces[i]
		if p.data == nil || p.stored && (p.Stale || p.unsaved) && room <= 0 {
			continue
		}
		if p.Stale {
			p.scrub()
		}
		if p.unsaved {
			change(p.name(), encode(piece{p.From, p.To, p.Revision, p.data}, len(p.data)))
			if p.stored {
				room--
			}
		}
		p.data, p.stored, p.unsaved = nil, true, false
	}
	if len(l.dropped) > 0 { // a log that supersedes another may use the same names
		own := map[string]bool{}
		for i := range l.pieces {
			own[l.pieces[i].name()] = true
		}
		l.dropped = slices.DeleteFunc(l.dropped, func(name string) bool { return own[name] })
	}
	for ; room > 0 && len(l.dropped) > 0; room-- {
		change(l.dropped[0], nil)
		l.dropped = l.dropped[1:]
	}
	if l.last == 0 && len(l.dropped) == 0 {
		return nil, changed
	}
	return encode(&root{l.last, l.pieces, l.tail, l.tail.data, l.dropped}, len(l.tail.data)+64*len(l.pieces)), changed
}

func (l *Log) countNewPieces() (count int) {
	for i := range l.pieces {
		if !l.pieces[i].stored {
			count++
		}
	}
	return count
}

// mergeNewPieces joins pieces that were never stored, if there are too many for one Save, as
// after a rebuild. Any two neighbours then exceed a piece, so [MaxBytes] leaves few enough.
func (l *Log) mergeNewPieces() {
	if l.countNewPieces() <= maxChanged {
		return
	}
	limit := min(maxPieceBytes, 2*l.storedBytes()/(maxChanged-2))
	var merged []segment
	for _, p := range l.pieces {
		if p.Stale && !p.stored {
			p.scrub()
		}
		if n := len(merged) - 1; n >= 0 && !p.stored && !merged[n].stored && merged[n].Bytes+p.Bytes <= limit {
			merged[n].join(&p)
		} else {
			merged = append(merged, p)
		}
	}
	l.pieces = merged
}

// join appends the next piece. Both must be in memory and scrubbed.
func (s *segment) join(next *segment) {
	s.Earliest, s.Latest = min(max(s.Earliest, s.Expired), max(next.Earliest, next.Expired)), max(s.Latest, next.Latest)
	s.To, s.Expired, s.Bytes, s.data = next.To, 0, s.Bytes+next.Bytes, append(s.data, next.data...)
	if s.Sole != next.Sole {
		s.Sole = ""
	}
	for mark := range slices.Chunk(next.Fingerprints, fingerprintBytes) {
		if !s.has(binary.LittleEndian.Uint16(mark)) {
			s.Fingerprints = append(s.Fingerprints, mark...)
		}
	}
}

// Load reads a root. No piece is in memory afterwards.
func Load(stored []byte) (Log, error) {
	if len(stored) == 0 {
		return Log{}, nil
	}
	var r root
	if err := decode(stored, &r); err != nil {
		return Log{}, err
	}
	r.Tail.data = r.Items
	l := Log{last: r.Last, pieces: r.Pieces, tail: r.Tail, dropped: r.Dropped}
	if len(l.tail.data) != l.tail.Bytes || !wellFormed(l.tail.data) || len(l.tail.Fingerprints)%fingerprintBytes != 0 {
		return Log{}, errDamaged
	}
	for i := range l.pieces {
		l.pieces[i].stored = true
	}
	return l, nil
}

func wellFormed(records []byte) bool {
	var skipped cbor.RawMessage
	var err error
	for len(records) > 0 && err == nil {
		records, err = decoder.UnmarshalFirst(records, &skipped)
	}
	return err == nil
}

// Missing names the stored pieces that may hold a session, or any session for "", and are not in memory.
func (l *Log) Missing(sessionID string) (names []string) {
	for _, s := range l.segments(sessionID) {
		if s.data == nil {
			names = append(names, s.name())
		}
	}
	return names
}

// Unscrubbed names stored pieces that are not in memory and may still hold the bytes of removed
// or expired items. If they are attached, the next Save writes them again without those.
func (l *Log) Unscrubbed() (names []string) {
	for i := range l.pieces {
		if p := &l.pieces[i]; p.Stale && p.data == nil && len(names) < maxChanged {
			names = append(names, p.name())
		}
	}
	return names
}

// Attach puts a stored piece in memory until the next Save. It ignores a piece that is
// there already, or that the log no longer has.
func (l *Log) Attach(name string, stored []byte) error {
	at := slices.IndexFunc(l.pieces, func(p segment) bool { return p.data == nil && p.name() == name })
	if at < 0 {
		return nil
	}
	l.ids = nil
	return l.pieces[at].attach(stored)
}

func (s *segment) attach(stored []byte) error {
	var found piece
	err := decode(stored, &found)
	switch {
	case err != nil:
	case found.From != s.From || found.To != s.To || found.Revision < s.Revision:
		err = ErrOtherRevision
	case !wellFormed(found.Items):
		err = errDamaged
	}
	if err != nil {
		return fmt.Errorf("piece %s: %w", s.name(), err)
	}
	s.data, s.Revision = found.Items, found.Revision
	if s.data == nil {
		s.data = []byte{}
	}
	return nil
}

// MarkUnsaved makes the next Save write all the pieces that are in memory.
func (l *Log) MarkUnsaved() {
	for i := range l.pieces {
		l.pieces[i].unsaved = l.pieces[i].data != nil
	}
}

// Stored names all the log's pieces in the store, those still to be deleted among them.
func (l *Log) Stored() []string {
	names := slices.Clone(l.dropped)
	for i := range l.pieces {
		if l.pieces[i].stored {
			names = append(names, l.pieces[i].name())
		}
	}
	return names
}

// Supersede has later Saves delete the [Log.Stored] pieces of a log that this one replaces.
func (l *Log) Supersede(stored []string) { l.dropped = append(l.dropped, stored...) }
