package state

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/state/transcript"
)

// A piece's name is one of these letters and a number.
const (
	memoryLetter   = 'm'
	resultsLetter  = 'r'
	overflowLetter = 'h'
)

// maxPartBytes is the most of a user's core that the root or one overflow piece holds.
const maxPartBytes = 850_000

// root is the part of a snapshot that is read first and always written.
type root struct {
	UserID string   `cbor:"1,keyasint"`
	Seq    uint64   `cbor:"2,keyasint,omitempty"`
	Pieces []string `cbor:"3,keyasint,omitempty"`
	// Core is the start of the encoded core, which the overflow pieces continue.
	Core []byte `cbor:"4,keyasint"`
	// CoreBytes, unless 0, is where the core ends in those bytes, and the transcript's root starts.
	CoreBytes int `cbor:"5,keyasint,omitempty"`
}

func pieceName(letter rune, n int) string { return string(letter) + strconv.Itoa(n) }

// Save returns the root of the user's snapshot, and the pieces that changed since the
// last Save or Load. The caller must store them together, and delete each piece that
// is nil. The root and each piece are under 900 KB, and at most 700 pieces change.
func (u *User) Save() (stored []byte, changed map[string][]byte) {
	change := func(name string, value []byte) {
		if changed == nil {
			changed = map[string][]byte{}
		}
		changed[name] = value
	}
	var names []string
	whole := encode(nil, userVersion, &u.core)
	coreBytes := len(whole)
	transcriptRoot, transcriptPieces := u.transcript.Save()
	for name, piece := range transcriptPieces {
		change(name, piece)
	}
	whole = append(whole, transcriptRoot...)
	first := whole[:min(len(whole), maxPartBytes)]
	for part := range slices.Chunk(whole[len(first):], maxPartBytes) {
		name := pieceName(overflowLetter, len(names))
		names = append(names, name)
		change(name, part)
	}
	for _, piece := range u.results.pieces {
		name := pieceName(resultsLetter, piece.Number)
		names = append(names, name)
		if !piece.saved {
			change(name, encode(nil, resultsVersion, piece))
			piece.saved = true
		}
	}
	for n, piece := range u.memory.Changed() {
		if piece != nil {
			change(pieceName(memoryLetter, n), piece)
		}
	}
	for _, n := range u.memory.Pieces() {
		names = append(names, pieceName(memoryLetter, n))
	}
	for _, name := range u.pieces {
		if !slices.Contains(names, name) {
			change(name, nil)
		}
	}
	u.pieces = names
	room := make([]byte, 0, len(first)+len(u.id)+8*len(names)+32)
	return encode(room, rootVersion, root{UserID: u.id, Seq: u.seq, Pieces: names, Core: first, CoreBytes: coreBytes}), changed
}

// Whole returns what [Load] and [User.LoadPieces] need to give the user back, or a nil
// root if any piece has changed since the last Save or Load. It counts as a Save.
func (u *User) Whole() (stored []byte, pieces map[string][]byte) {
	stored, changed := u.Save()
	if changed != nil {
		return nil, nil
	}
	pieces = make(map[string][]byte, len(u.pieces))
	for _, piece := range u.results.pieces {
		pieces[pieceName(resultsLetter, piece.Number)] = encode(nil, resultsVersion, piece)
	}
	for n, piece := range u.memory.Stored() {
		pieces[pieceName(memoryLetter, n)] = piece
	}
	return stored, pieces
}

// Pieces names the pieces that [User.LoadPieces] needs, as of the last Save or Load.
func (u *User) Pieces() []string { return u.pieces }

// Load reads a root. If [User.Pieces] then names any, the user is not usable before [User.LoadPieces].
func Load(stored []byte) (*User, error) {
	var r root
	err := decode(stored, rootVersion, &r, decodeRoot1)
	u := &User{id: r.UserID, seq: r.Seq, pieces: r.Pieces, unread: r.Core, coreBytes: r.CoreBytes}
	if err == nil && !slices.Contains(u.pieces, pieceName(overflowLetter, 0)) {
		err = u.readCore()
	}
	if err != nil {
		return nil, fmt.Errorf("load user: %w", err)
	}
	return u, nil
}

func (u *User) readCore() error {
	stored := u.unread
	u.unread = nil
	if u.coreBytes < 0 || u.coreBytes > len(stored) {
		return errDamaged
	}
	if u.coreBytes > 0 {
		var err error
		u.transcript, err = transcript.Load(stored[u.coreBytes:])
		if err != nil {
			return transcriptError(err)
		}
		stored = stored[:u.coreBytes]
	}
	if err := decode(stored, userVersion, &u.core, decodeCore1); err != nil {
		return err
	}
	if slices.Contains(u.Sessions, nil) || !u.Seen.valid() {
		return errDamaged
	}
	return nil
}

// LoadPieces completes Load with the pieces that [User.Pieces] names.
func (u *User) LoadPieces(pieces map[string][]byte) error {
	memory := map[int][]byte{}
	var results [][]byte
	for _, name := range u.pieces {
		switch piece := pieces[name]; {
		case name == "" || piece == nil:
			return fmt.Errorf("load piece %s: it is missing from the store", name)
		case name[0] == overflowLetter:
			u.unread = append(u.unread, piece...)
		case name[0] == resultsLetter:
			results = append(results, piece)
		default:
			n, err := strconv.Atoi(name[1:])
			if err != nil {
				return fmt.Errorf("load piece %s: %w", name, errDamaged)
			}
			memory[n] = piece
		}
	}
	var err error
	if u.unread != nil {
		err = u.readCore()
	}
	if err == nil {
		err = errors.Join(u.loadResults(results), u.loadMemory(memory))
	}
	if err != nil {
		return fmt.Errorf("load user: %w", err)
	}
	return nil
}

func (u *User) loadResults(stored [][]byte) error {
	for _, data := range stored {
		piece := &resultsPiece{saved: true}
		if err := decode(data, resultsVersion, piece, u.decodeResults1); err != nil {
			return err
		}
		u.results.adopt(piece)
	}
	return nil
}

func (u *User) loadMemory(pieces map[int][]byte) error {
	if len(pieces) == 0 {
		return nil
	}
	store, err := recall.Load(pieces)
	if err == nil {
		u.memory = *store
	}
	return err
}
