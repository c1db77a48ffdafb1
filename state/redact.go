package state

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
)

func maskValue(kind redaction.Kind, _ string) string { return redaction.Mask(kind) }

// mask redacts text whose values nobody will need again.
func (r *Rules) mask(text string) string {
	if r.redactor == nil || text == "" {
		return text
	}
	return r.redactor.Text(text, maskValue)
}

// redact replaces the entry's command with its redacted copy.
func (f *fold) redact() *mint {
	if f.redactor == nil || f.mode != live {
		return nil
	}
	e, c := f.e, &f.e.Command
	f.out.OriginalsChanged = f.u.dropUnissuedOriginals()
	m := &mint{Rules: f.Rules, u: f.u, run: e.run, fromUser: c.Role == events.RoleUser, room: maxOriginalsBytes - f.u.originals.size}
	if c.Role == events.RoleTool {
		m.room -= maxOriginalsBytes / 4 // a long result must leave room for what the user types
	}
	c.Content = m.content(c.Content)
	c.Name, c.Query, c.Text, c.Reason = f.mask(c.Name), f.mask(c.Query), f.mask(c.Text), f.mask(c.Reason)
	c.Claims, c.RequestType = nil, f.mask(c.RequestType)
	c.Instructions, c.Plan = m.optional(c.Instructions), m.optional(c.Plan)
	if len(c.Profile) > 0 {
		profile := make(events.Profile, len(c.Profile))
		for _, key := range slices.Sorted(maps.Keys(c.Profile)) {
			profile[f.mask(key)] = f.maskMember(key, c.Profile[key])
		}
		c.Profile = profile
	}
	if len(c.Metadata) > 0 {
		c.Metadata, e.realMetadata = m.metadata(c.Metadata)
	}
	// A signature covers the exact text, so provider data is kept whole or not at all.
	if len(c.ProviderData) > 0 && !bytes.Equal(f.redactor.JSON(c.ProviderData, maskValue), c.ProviderData) {
		c.ProviderData = nil
	}
	c.ToolCalls, f.written = m.calls(c.ToolCalls)
	return m
}

// maskMember masks a value with its key as context, so that {"password": "tulip"} is caught.
func (r *Rules) maskMember(key, value string) string {
	prefix := key + ": "
	if masked, ok := strings.CutPrefix(r.mask(prefix+value), prefix); ok {
		return masked
	}
	return r.mask(value)
}

// calls also returns, by call, the arguments that placeholders cannot restore.
func (m *mint) calls(calls []events.ToolCall) (redacted []events.ToolCall, written map[int]string) {
	redacted = slices.Clone(calls)
	for i, call := range calls {
		function := &redacted[i].Function
		function.Name, function.Arguments = m.mask(function.Name), m.text(function.Arguments)
		if !m.restores(function.Arguments, call.Function.Arguments) {
			if written == nil {
				written = map[int]string{}
			}
			written[i] = call.Function.Arguments
		}
	}
	return redacted, written
}

// metadata also returns how to restore it, since a channel may need it exactly to deliver a reply.
func (m *mint) metadata(written []byte) (redacted []byte, original string) {
	switch redacted = m.redactor.JSON(written, m.replace); {
	case !m.holds() || bytes.Equal(redacted, written):
		return redacted, ""
	case m.restores(string(redacted), string(written)):
		return redacted, byPlaceholders
	default:
		return redacted, m.replace(verbatim, string(written))
	}
}

// restores reports whether placeholders give back the JSON that was written.
// They do not where a number became a string, or a value was spelt a second way.
func (m *mint) restores(redacted, written string) bool {
	if !m.holds() || redacted == written {
		return true
	}
	got, _ := m.restore(redacted, true, m.value)
	want, _ := m.restore(written, true, m.value)
	return got == want
}

func (m *mint) holds() bool { return m.settings.Privacy.Redaction == settings.RedactionPlaceholder }

func (m *mint) content(content events.Content) events.Content {
	content.Text, content.Parts = m.text(content.Text), slices.Clone(content.Parts)
	for i := range content.Parts {
		part := &content.Parts[i]
		part.Text = m.text(part.Text)
		if part.Image != nil && !strings.HasPrefix(part.Image.URL, "data:") {
			// A placeholder would break the address, so the picture goes with it.
			if m.mask(part.Image.URL) != part.Image.URL {
				*part = events.Part{Type: events.PartText, Text: "[image at " + m.text(part.Image.URL) + "]"}
			}
		}
		if part.File != nil {
			part.File = &events.File{ID: part.File.ID, Name: m.mask(part.File.Name), Data: part.File.Data}
		}
	}
	return content
}

func (m *mint) optional(text *string) *string {
	if text == nil {
		return nil
	}
	return new(m.text(*text))
}

func (m *mint) text(s string) string {
	if s == "" {
		return s
	}
	return m.redactor.Text(m.disarm(s), m.replace)
}
