package state

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/policies/recall"
)

// formatVersion starts everything that this package stores.
const formatVersion = 1

// ErrLaterFormat means that a later release wrote the data, which is not damaged.
var ErrLaterFormat = errors.New("the stored data needs an upgrade of Turnfold")

// A piece's name is one of these letters and a number.
const (
	memoryPiece   = 'm'
	shelfPiece    = 'r'
	overflowPiece = 'h'
)

// maxPartBytes is the most of a record that the head or one overflow piece holds.
const maxPartBytes = 850_000

// Text is checked when it arrives, and a cut in the wrong place must not make a user unreadable.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

func encode(value any) []byte {
	buffer := bytes.NewBuffer([]byte{formatVersion})
	if err := cbor.MarshalToBuffer(value, buffer); err != nil {
		panic(fmt.Sprintf("state: a stored type cannot be encoded: %v", err))
	}
	return buffer.Bytes()
}

func decode(stored []byte, into any) error {
	if err := checkVersion(stored); err != nil {
		return err
	}
	return decoder.Unmarshal(stored[1:], into)
}

func checkVersion(stored []byte) error {
	switch {
	case len(stored) == 0:
		return errors.New("the stored data is empty")
	case stored[0] != formatVersion:
		return fmt.Errorf("%w: it has format %d, and this release reads up to format %d", ErrLaterFormat, stored[0], formatVersion)
	default:
		return nil
	}
}

func pieceName(kind rune, n int) string { return string(kind) + strconv.Itoa(n) }

// Save returns the user's head, and the pieces that changed since the last
// Save or Load. A nil piece is to be deleted. The head and each piece are under
// 900 KB, and there are at most 500 pieces.
func (u *User) Save() (head []byte, changed map[string][]byte) {
	change := func(name string, value []byte) {
		if changed == nil {
			changed = map[string][]byte{}
		}
		changed[name] = value
	}
	var names []string
	record := encode(&u.record)
	first := record[:min(len(record), maxPartBytes)]
	for part := range slices.Chunk(record[len(first):], maxPartBytes) {
		names = append(names, pieceName(overflowPiece, len(names)))
		change(names[len(names)-1], part)
	}
	for _, s := range u.vault.shelves {
		if names = append(names, pieceName(shelfPiece, s.Number)); !s.saved {
			change(names[len(names)-1], encode(s))
			s.saved = true
		}
	}
	for n, piece := range u.memory.Changed() {
		if piece != nil {
			change(pieceName(memoryPiece, n), piece)
		}
	}
	for _, n := range u.memory.Pieces() {
		names = append(names, pieceName(memoryPiece, n))
	}
	for _, name := range u.pieces {
		if !slices.Contains(names, name) {
			change(name, nil)
		}
	}
	u.pieces = names

	c := codec{data: append(make([]byte, 0, len(first)+len(u.id)+8*len(names)+32), formatVersion)}
	u.transcodeHead(&c, &first)
	return c.data, changed
}

func (u *User) transcodeHead(c *codec, record *[]byte) {
	text(c, &u.id)
	number(c, &u.seq)
	list(c, &u.pieces, text)
	blob(c, record)
}

// Pieces names all the pieces that the last Save or Load left in the store.
func (u *User) Pieces() []string { return u.pieces }

// Load reads a head. If [User.Pieces] then names any, the user is not usable before [User.LoadPieces].
func Load(head []byte) (*User, error) {
	u := &User{}
	err := checkVersion(head)
	if err == nil {
		c := codec{data: head[1:], reading: true}
		u.transcodeHead(&c, &u.unread)
		err = c.end()
	}
	if err == nil && !slices.Contains(u.pieces, pieceName(overflowPiece, 0)) {
		err = u.readRecord()
	}
	if err != nil {
		return nil, fmt.Errorf("load user: %w", err)
	}
	return u, nil
}

func (u *User) readRecord() error {
	if u.unread == nil && u.Empty() {
		return errDamaged
	}
	stored := u.unread
	u.unread = nil
	if err := decode(stored, &u.record); err != nil {
		return err
	}
	if slices.Contains(u.Sessions, nil) || u.Seen.Oldest < 0 || u.Seen.Oldest >= rememberedIDs {
		return errDamaged
	}
	return nil
}

// LoadPieces completes Load with the pieces that [User.Pieces] names.
func (u *User) LoadPieces(pieces map[string][]byte) error {
	memory := map[int][]byte{}
	for _, name := range u.pieces {
		if err := u.loadPiece(name, pieces[name], memory); err != nil {
			return fmt.Errorf("load piece %s: %w", name, err)
		}
	}
	if u.unread != nil {
		if err := u.readRecord(); err != nil {
			return fmt.Errorf("load user: %w", err)
		}
	}
	if len(memory) > 0 {
		store, err := recall.Load(memory)
		if err != nil {
			return fmt.Errorf("load memory: %w", err)
		}
		u.memory = *store
	}
	return nil
}

func (u *User) loadPiece(name string, piece []byte, memory map[int][]byte) error {
	if name == "" || piece == nil {
		return errors.New("it is missing from the store")
	}
	switch name[0] {
	case overflowPiece:
		u.unread = append(u.unread, piece...)
		return nil
	case shelfPiece:
		return u.vault.load(piece)
	default:
		n, err := strconv.Atoi(name[1:])
		memory[n] = piece
		return err
	}
}
