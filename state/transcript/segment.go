package transcript

import (
	"encoding/binary"
	"iter"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

const (
	minPieceBytes = 16 << 10
	// maxPieceBytes leaves room for a piece's header under 850 KB.
	maxPieceBytes    = 849_000
	fingerprintBytes = 2
)

// segment is a run of consecutive items: a piece, or the root's tail. Scrubbing a piece leaves
// its description as it was, so that no decision depends on which pieces were in memory.
type segment struct {
	// From and To are the first and the last position.
	From uint64 `cbor:"1,keyasint,omitempty"`
	To   uint64 `cbor:"2,keyasint,omitempty"`
	// Earliest and Latest bound the times, which an import may bring in any order.
	Earliest int64 `cbor:"3,keyasint,omitempty"`
	Latest   int64 `cbor:"4,keyasint,omitempty"`
	Bytes    int   `cbor:"5,keyasint,omitempty"`
	// Fingerprints are short hashes of its sessions' ids. Sole is the id if there is only one.
	Fingerprints []byte `cbor:"6,keyasint,omitempty"`
	Sole         string `cbor:"7,keyasint,omitempty"`

	// Tombstones and Expired, a time, hide items. Stale says that their bytes are still there.
	Tombstones []tombstone `cbor:"8,keyasint,omitempty"`
	Expired    int64       `cbor:"9,keyasint,omitempty"`
	Stale      bool        `cbor:"10,keyasint,omitempty"`
	// Revision counts the times that the piece was scrubbed, so that an older copy is refused.
	Revision uint64 `cbor:"11,keyasint,omitempty"`

	// data is the encoded records, one after another, and nil if they are not in memory.
	// Clones share it, so it is only ever appended to or replaced.
	data []byte
	// stored says that the store has a copy, and unsaved that the next Save must write one.
	stored, unsaved bool
}

// tombstone hides a session's items at Positions or, if there are none, from the time Since.
type tombstone struct {
	SessionID string   `cbor:"1,keyasint,omitempty"`
	Positions []uint64 `cbor:"2,keyasint,omitempty"`
	Since     int64    `cbor:"3,keyasint,omitempty"`
}

func (t *tombstone) hides(r *record) bool {
	if len(t.Positions) > 0 {
		return r.SessionID == t.SessionID && slices.Contains(t.Positions, r.Position)
	}
	return r.SessionID == t.SessionID && r.Time >= t.Since
}

func fingerprint(sessionID string) uint16 { return uint16(xxhash.Sum64String(sessionID)) }

func (s *segment) name() string { return "t" + strconv.FormatUint(s.From, 10) }

func (s *segment) has(mark uint16) bool {
	for rest := s.Fingerprints; len(rest) >= fingerprintBytes; rest = rest[fingerprintBytes:] {
		if binary.LittleEndian.Uint16(rest) == mark {
			return true
		}
	}
	return false
}

// add describes one more record. Data is the segment's data with that record at its end.
func (s *segment) add(r *record, data []byte) {
	if s.Bytes == 0 {
		s.From, s.Earliest, s.Latest, s.Sole = r.Position, r.Time, r.Time, r.SessionID
	}
	s.To, s.Earliest, s.Latest = r.Position, min(s.Earliest, r.Time), max(s.Latest, r.Time)
	s.data, s.Bytes = data, len(data)
	if s.Sole != r.SessionID {
		s.Sole = ""
	}
	if mark := fingerprint(r.SessionID); !s.has(mark) {
		s.Fingerprints = binary.LittleEndian.AppendUint16(s.Fingerprints, mark)
	}
}

// addTombstone skips one that adds nothing, so that repeated removals do not grow the root.
func (s *segment) addTombstone(t tombstone) {
	repeated := slices.ContainsFunc(s.Tombstones, func(old tombstone) bool {
		return old.SessionID == t.SessionID && old.Since == t.Since && slices.Equal(old.Positions, t.Positions)
	})
	if !repeated {
		s.Tombstones, s.Stale = append(s.Tombstones, t), true
	}
}

func (s *segment) expire(before int64) {
	if s.Bytes > 0 && before > max(s.Earliest, s.Expired) {
		s.Expired, s.Stale = before, true
	}
}

// records yields what is in memory and not hidden, oldest first. Each record is new.
func (s *segment) records() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for rest := s.data; len(rest) > 0; {
			r := new(record)
			var err error
			rest, err = decoder.UnmarshalFirst(rest, r)
			if err != nil || !s.hides(r) && !yield(r) { // Load and Attach have checked the data
				return
			}
		}
	}
}

func (s *segment) hides(r *record) bool {
	return s.Expired != 0 && r.Time < s.Expired || slices.ContainsFunc(s.Tombstones, func(t tombstone) bool { return t.hides(r) })
}

// scrub rewrites a piece that is in memory without its hidden items.
func (s *segment) scrub() {
	data := []byte{}
	for r := range s.records() {
		data = r.appendTo(data)
	}
	if len(data) != len(s.data) {
		s.data, s.unsaved = data, true
		s.Revision++
	}
	s.Tombstones, s.Stale = nil, false
}
