package events

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Content is the body of a chat message: Text or, if there are any, Parts.
// The zero value stands for both null and "".
type Content struct {
	Text  string `cbor:"1,keyasint,omitempty"`
	Parts []Part `cbor:"2,keyasint,omitempty"`
}

// Text makes plain content.
func Text(s string) Content { return Content{Text: s} }

// PartType says which field of a [Part] is set.
type PartType string

// The part types.
const (
	PartText  PartType = "text"
	PartImage PartType = "image_url"
	PartAudio PartType = "input_audio"
	PartFile  PartType = "file"
)

// Part is one piece of a message, in the Chat Completions format.
type Part struct {
	Type  PartType `json:"type" cbor:"1,keyasint,omitempty"`
	Text  string   `json:"text,omitzero" cbor:"2,keyasint,omitempty"`
	Image *Image   `json:"image_url,omitzero" cbor:"3,keyasint,omitzero"`
	Audio *Audio   `json:"input_audio,omitzero" cbor:"4,keyasint,omitzero"`
	File  *File    `json:"file,omitzero" cbor:"5,keyasint,omitzero"`
	// Refusal belongs to a part of the type "refusal", which becomes text.
	Refusal string `json:"refusal,omitzero" cbor:"-"`
}

// Image is a picture, by address or inline as a data URL.
type Image struct {
	URL    string `json:"url" cbor:"1,keyasint,omitempty"`
	Detail string `json:"detail,omitzero" cbor:"2,keyasint,omitempty"`
}

// Audio is a recording in base64.
type Audio struct {
	Data   string `json:"data" cbor:"1,keyasint,omitempty"`
	Format string `json:"format" cbor:"2,keyasint,omitempty"`
}

// File is a document, inline or by the provider's id.
type File struct {
	ID   string `json:"file_id,omitzero" cbor:"1,keyasint,omitempty"`
	Name string `json:"filename,omitzero" cbor:"2,keyasint,omitempty"`
	Data string `json:"file_data,omitzero" cbor:"3,keyasint,omitempty"`
}

// IsZero reports whether there is neither text nor a part.
func (c Content) IsZero() bool { return c.Text == "" && len(c.Parts) == 0 }

// IsBlank reports whether the content holds nothing but white space.
func (c Content) IsBlank() bool {
	for i := range c.Parts {
		if !c.Parts[i].isBlank() {
			return false
		}
	}
	return isBlank(c.Text)
}

// String returns the text, with text parts on lines of their own and no media.
func (c Content) String() string {
	if len(c.Parts) == 0 {
		return c.Text
	}
	var texts []string
	for i := range c.Parts {
		if c.Parts[i].Type == PartText {
			texts = append(texts, c.Parts[i].Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Size is the number of bytes of text and media.
func (c Content) Size() int {
	size := len(c.Text)
	for i := range c.Parts {
		size += c.Parts[i].Size()
	}
	return size
}

// Size is the number of bytes of text or media.
func (p *Part) Size() int {
	size := len(p.Text)
	if p.Image != nil {
		size += len(p.Image.URL) + len(p.Image.Detail)
	}
	if p.Audio != nil {
		size += len(p.Audio.Data) + len(p.Audio.Format)
	}
	if p.File != nil {
		size += len(p.File.ID) + len(p.File.Name) + len(p.File.Data)
	}
	return size
}

func (p *Part) isBlank() bool { return p.Type == PartText && isBlank(p.Text) }

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

// AppendJSON appends the content as a string or an array of parts.
func (c Content) AppendJSON(dst []byte) []byte {
	if len(c.Parts) == 0 {
		return AppendString(dst, c.Text)
	}
	parts, _ := json.Marshal(c.Parts, jsontext.AllowInvalidUTF8(true)) // strings alone cannot fail
	return append(dst, parts...)
}

// MarshalJSONTo writes a string or an array of parts.
func (c Content) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(c.Parts) == 0 {
		return enc.WriteToken(jsontext.String(c.Text))
	}
	return json.MarshalEncode(enc, c.Parts)
}

// UnmarshalJSONFrom reads a string, an array of parts or null.
func (c *Content) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*c = Content{}
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, &c.Text)
	}
	return decodeList(dec, &c.Parts, MaxParts, errTooManyParts)
}

var errTooManyParts = Reject(CodeTooLarge, "content has more than %d parts; send them in several turns", MaxParts)

// normalize keeps, of each part, the field that its type names.
func (c *Content) normalize() *Rejection {
	if len(c.Parts) == 0 {
		c.Parts = nil
		return nil
	}
	if len(c.Parts) > MaxParts {
		return errTooManyParts
	}
	parts := make([]Part, len(c.Parts))
	for i, p := range c.Parts {
		parts[i].Type = p.Type
		switch {
		case p.Type == PartText:
			parts[i].Text = p.Text
		case p.Type == "refusal":
			parts[i] = Part{Type: PartText, Text: p.Refusal}
		case p.Type == PartImage && p.Image != nil && p.Image.URL != "":
			parts[i].Image = p.Image
		case p.Type == PartAudio && p.Audio != nil && p.Audio.Data != "" && p.Audio.Format != "":
			parts[i].Audio = p.Audio
		case p.Type == PartFile && p.File != nil && (p.File.ID != "" || p.File.Data != ""):
			parts[i].File = p.File
		default:
			return Reject(CodeInvalid, "content[%d] must be of the type text, image_url (with url), input_audio (with data and format) or file (with file_id or file_data); reasoning blocks go in providerData", i)
		}
	}
	*c = Content{}
	parts = slices.DeleteFunc(parts, func(p Part) bool { return p.isBlank() })
	if len(parts) > 0 {
		c.Parts = parts
	}
	return nil
}
