package state

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/window"
)

// The bounds of one user's offloaded results. Past them, the oldest piece goes.
const (
	maxResultsBytes  = 16 << 20
	maxResultsPieces = 48
	// A piece takes more results until it has resultsPieceBytes. One that is larger stands alone.
	resultsPieceBytes = 256 << 10
)

// toolResults holds the bodies of the tool results that windows show only a part of.
type toolResults struct {
	pieces []*resultsPiece // oldest first
	size   int
}

// resultsPiece is some bodies of one session, stored together.
type resultsPiece struct {
	Number    int           `cbor:"1,keyasint,omitempty"`
	SessionID string        `cbor:"2,keyasint,omitempty"`
	Bodies    []window.Body `cbor:"3,keyasint,omitempty"`

	size  int
	saved bool
}

func bodySize(body window.Body) int { return 32 + len(body.ID) + len(body.Text) }

func (t *toolResults) put(sessionID string, body window.Body) {
	body.Text = strings.Clone(body.Text)
	var target *resultsPiece
	number := 0
	for _, piece := range t.pieces {
		number = piece.Number + 1
		if piece.SessionID == sessionID {
			target = piece
		}
	}
	if target == nil || target.size+bodySize(body) > resultsPieceBytes {
		target = &resultsPiece{Number: number, SessionID: sessionID}
		t.pieces = append(t.pieces, target)
	}
	target.Bodies, target.saved = append(target.Bodies, body), false
	target.size += bodySize(body)
	t.size += bodySize(body)
	for t.size > maxResultsBytes || len(t.pieces) > maxResultsPieces {
		t.size -= t.pieces[0].size
		t.pieces = slices.Delete(t.pieces, 0, 1)
	}
}

// get returns the newest body under an id.
func (t *toolResults) get(sessionID, id string) (string, bool) {
	for _, piece := range slices.Backward(t.pieces) {
		for _, body := range slices.Backward(piece.Bodies) {
			if piece.SessionID == sessionID && body.ID == id {
				return body.Text, true
			}
		}
	}
	return "", false
}

// keepOnly drops a session's bodies, but for those with the given ids.
func (t *toolResults) keepOnly(sessionID string, ids []string) {
	t.pieces = slices.DeleteFunc(t.pieces, func(piece *resultsPiece) bool {
		if piece.SessionID != sessionID {
			return false
		}
		piece.Bodies = slices.DeleteFunc(piece.Bodies, func(body window.Body) bool {
			if slices.Contains(ids, body.ID) {
				return false
			}
			piece.size, t.size, piece.saved = piece.size-bodySize(body), t.size-bodySize(body), false
			return true
		})
		return len(piece.Bodies) == 0
	})
}

func (t *toolResults) rewrite(change func(string) string) {
	for _, piece := range t.pieces {
		for i := range piece.Bodies {
			body := &piece.Bodies[i]
			if text := change(body.Text); text != body.Text {
				growth := len(text) - len(body.Text)
				body.Text, piece.size, t.size, piece.saved = text, piece.size+growth, t.size+growth, false
			}
		}
	}
}

// adopt adds a stored piece. Pieces must come oldest first.
func (t *toolResults) adopt(piece *resultsPiece) {
	for _, body := range piece.Bodies {
		piece.size += bodySize(body)
	}
	t.pieces, t.size = append(t.pieces, piece), t.size+piece.size
}
