package transcript

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/events"
)

// Text is checked when it arrives, and a cut in the wrong place must not make a piece unreadable.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// record is an item as it is stored.
type record struct {
	Item
	SessionID string `cbor:"0,keyasint,omitempty"`
}

func (r *record) appendTo(data []byte) []byte { return appendCBOR(data, r) }

func appendCBOR(data []byte, value any) []byte {
	buffer := bytes.NewBuffer(data)
	if err := cbor.MarshalToBuffer(value, buffer); err != nil {
		panic(fmt.Sprintf("transcript: a stored type cannot be encoded: %v", err))
	}
	return buffer.Bytes()
}

// encodeWithin shortens the record until it fits. Placeholders that are longer than their
// values can take a command of the largest size past a piece's.
func (r *record) encodeWithin(limit int) []byte {
	data := r.appendTo(nil)
	if len(data) > limit {
		r.dropInlineMedia()
		data = r.appendTo(nil)
	}
	for len(data) > limit {
		text, excess := r.Content.String(), len(data)-limit
		if len(r.Arguments) > len(text) {
			r.Arguments = shorten(r.Arguments, excess)
		} else if len(text) > len(cutMark) {
			r.Content = events.Text(shorten(text, excess))
		} else {
			r.Item = Item{Position: r.Position, Kind: r.Kind, Time: r.Time, Content: events.Text(cutMark)}
		}
		data = r.appendTo(nil)
	}
	return data
}

const cutMark = " [the rest was too long to keep]"

func shorten(text string, by int) string {
	return strings.ToValidUTF8(text[:max(0, len(text)-by-len(cutMark))], "") + cutMark
}

// dropInlineMedia puts a note in place of each image, recording or file that is held as data.
func (r *record) dropInlineMedia() {
	const longestLink = 4096
	r.Content.Parts = slices.Clone(r.Content.Parts)
	for i, part := range r.Content.Parts {
		if part.Type != events.PartText && part.Size() > longestLink {
			r.Content.Parts[i] = events.Part{Type: events.PartText, Text: "[an attachment that was too large to keep]"}
		}
	}
}
