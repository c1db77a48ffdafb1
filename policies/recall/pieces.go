package recall

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"unsafe"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/policies/embedding"
)

// New turns go to a small last piece, so that saving them rewrites little.
// Once small pieces pile up, they are joined into large ones.
const (
	pieceVersion    = 1
	smallPieceBytes = 16 << 10
	largePieceBytes = 192 << 10
	sparePieces     = 12
)

// piece is a run of turns that is stored as one value. It is named by first,
// and reaches to the next piece's first.
type piece struct {
	first  uint32 // no turn in it has a lower serial
	bytes  int    // never less than its turns' storedBytes, except after Reembed and Rewrite
	dirty  bool
	stored bool
}

type storedPiece struct {
	Version int          `cbor:"1,keyasint"`
	Names   []string     `cbor:"2,keyasint"` // speakers and models, which turns refer to by position
	Turns   []storedTurn `cbor:"3,keyasint"`
}

type storedTurn struct {
	_                  struct{} `cbor:",toarray"`
	Serial             uint32
	Text, SourceID     string
	Speaker, Model     uint32
	FromUser, AfterGap bool
	Time               int64
	Session            uint64
	Vector             []byte
}

// decoder accepts any string that Add did, so that a store always loads.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// placeNewest assigns the last turn to a piece.
func (s *Store) placeNewest() {
	t := &s.turns[len(s.turns)-1]
	if n := len(s.pieces); n == 0 || t.serial < s.pieces[0].first {
		s.pieces = slices.Insert(s.pieces, 0, piece{first: t.serial})
	} else if last := s.pieces[n-1]; last.bytes >= smallPieceBytes && t.serial > last.first {
		s.pieces = append(s.pieces, piece{first: t.serial})
	}
	s.touch(t.serial).bytes += t.storedBytes()
}

// touch marks the piece that holds a serial as changed.
func (s *Store) touch(serial uint32) *piece {
	i, found := slices.BinarySearchFunc(s.pieces, serial, func(p piece, serial uint32) int { return cmp.Compare(p.first, serial) })
	if !found {
		i--
	}
	s.pieces[i].dirty = true
	return &s.pieces[i]
}

// turnsOf returns the turns of the piece at position i.
func (s *Store) turnsOf(i int) []turn {
	end := len(s.turns)
	if i+1 < len(s.pieces) {
		end = s.position(s.pieces[i+1].first)
	}
	return s.turns[s.position(s.pieces[i].first):end]
}

// Pieces returns the names of the pieces that Load and Changed have left stored.
func (s *Store) Pieces() []int {
	var names []int
	for _, p := range s.pieces {
		if p.stored {
			names = append(names, int(p.first))
		}
	}
	return names
}

// Changed returns the pieces to write since the last call or Load. A nil value
// means that the piece is gone. Each is under 256 KB, and a store has under 400.
func (s *Store) Changed() map[int][]byte {
	if !slices.ContainsFunc(s.pieces, func(p piece) bool { return p.dirty }) {
		return nil
	}
	before := s.Pieces()
	s.recut()
	if len(s.pieces) > sparePieces+2*s.bytes/largePieceBytes {
		s.join()
	}
	changed := map[int][]byte{}
	for i := range s.pieces {
		if p := &s.pieces[i]; p.dirty {
			changed[int(p.first)] = encodePiece(s.turnsOf(i))
			p.dirty, p.stored = false, true
		}
	}
	after := s.Pieces()
	for _, name := range before {
		if _, kept := slices.BinarySearch(after, name); !kept {
			changed[name] = nil
		}
	}
	return changed
}

// Stored returns every piece that [Store.Pieces] names. Nothing may have changed since Changed or Load.
func (s *Store) Stored() map[int][]byte {
	stored := make(map[int][]byte, len(s.pieces))
	for i, p := range s.pieces {
		stored[int(p.first)] = encodePiece(s.turnsOf(i))
	}
	return stored
}

// MarkUnsaved makes the next Changed return every piece.
func (s *Store) MarkUnsaved() {
	for i := range s.pieces {
		s.pieces[i].dirty = true
	}
}

// recut measures the changed pieces, drops the empty and splits the overgrown.
func (s *Store) recut() {
	cut := make([]piece, 0, len(s.pieces))
	for i, p := range s.pieces {
		if p.dirty {
			p.bytes = 0
			turns := s.turnsOf(i)
			for j := range turns {
				if p.bytes >= largePieceBytes {
					cut = append(cut, p)
					p = piece{first: turns[j].serial, dirty: true}
				}
				p.bytes += turns[j].storedBytes()
			}
		}
		if p.bytes > 0 {
			cut = append(cut, p)
		}
	}
	s.pieces = cut
}

// join merges neighbouring pieces that fit in a large one.
func (s *Store) join() {
	joined := s.pieces[:1]
	for _, p := range s.pieces[1:] {
		if last := &joined[len(joined)-1]; last.bytes+p.bytes <= largePieceBytes {
			last.bytes += p.bytes
			last.dirty = true
		} else {
			joined = append(joined, p)
		}
	}
	s.pieces = joined
}

func encodePiece(turns []turn) []byte {
	stored := storedPiece{Version: pieceVersion, Turns: make([]storedTurn, len(turns))}
	name := func(name string) uint32 {
		i := slices.Index(stored.Names, name)
		if i < 0 {
			i = len(stored.Names)
			stored.Names = append(stored.Names, name)
		}
		return uint32(i)
	}
	for i := range turns {
		t := &turns[i]
		stored.Turns[i] = storedTurn{
			Serial: t.serial, Text: t.text, SourceID: t.sourceID, Speaker: name(t.speaker), Model: name(t.model),
			FromUser: t.fromUser, AfterGap: t.afterGap, Time: t.time, Session: t.session, Vector: recast[byte](t.vector),
		}
	}
	data, _ := cbor.Marshal(stored) // strings, bytes and integers always encode
	return data
}

// recast views signed bytes as unsigned or the reverse, without copying.
func recast[To, From int8 | byte](from []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), len(from))
}

// Load rebuilds a store from the pieces that Changed returned.
func Load(pieces map[int][]byte) (*Store, error) {
	names := slices.Sorted(maps.Keys(pieces))
	decoded := make([]storedPiece, len(names))
	turns := 0
	for i, name := range names {
		if err := decoder.Unmarshal(pieces[name], &decoded[i]); err != nil {
			return nil, fmt.Errorf("memory piece %d is damaged: %w", name, err)
		}
		if version := decoded[i].Version; version != pieceVersion {
			return nil, fmt.Errorf("memory piece %d has format %d and this build reads format %d: run the version of Turnfold that wrote it, or a newer one", name, version, pieceVersion)
		}
		turns += len(decoded[i].Turns)
	}
	s := &Store{turns: make([]turn, 0, turns)}
	for i, name := range names {
		end := int64(math.MaxUint32)
		if i+1 < len(names) {
			end = int64(names[i+1])
		}
		if err := s.loadPiece(&decoded[i], int64(name), end); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Store) loadPiece(stored *storedPiece, first, end int64) error {
	p := piece{first: uint32(first), stored: true, dirty: len(stored.Turns) == 0}
	least := first
	for _, from := range stored.Turns {
		serial := int64(from.Serial)
		if first < 0 || serial < least || int(max(from.Speaker, from.Model)) >= len(stored.Names) {
			return fmt.Errorf("memory piece %d is damaged: turn %d does not belong in it", first, serial)
		}
		if serial >= end {
			// A save was cut short after this piece was joined with the next, which still has the turn.
			p.dirty = true
			break
		}
		least = serial + 1
		t := turn{
			text: from.Text, speaker: stored.Names[from.Speaker], sourceID: from.SourceID, model: stored.Names[from.Model],
			vector: embedding.Vector(recast[int8](from.Vector)), time: from.Time, session: from.Session,
			serial: from.Serial, fromUser: from.FromUser, afterGap: from.AfterGap,
		}
		s.count(&t)
		s.turns = append(s.turns, t)
		p.bytes += t.storedBytes()
	}
	s.pieces = append(s.pieces, p)
	return nil
}
