package state

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/window"
)

func maskValue(kind redaction.Kind, _ string) string { return redaction.Mask(kind) }

// mask leaves only the kind of each value.
func (r *Rules) mask(text string) string {
	if r.redactor == nil || text == "" {
		return text
	}
	return r.redactor.Text(text, maskValue)
}

// redact replaces the entry's command with its redacted copy. What a model wrote is first
// rid of its reasoning, and has its placeholders mended.
func (d *decider) redact(s *session) {
	if d.recorded != nil {
		return
	}
	e, c := d.e, &d.e.Command
	if c.Role == events.RoleAssistant && !c.Human {
		c.Content = mapText(c.Content, window.FinalAnswer)
	}
	if d.redactor == nil {
		return
	}
	m := d.newMint(s)
	d.mint = m
	if c.Role == events.RoleAssistant && d.keepsOriginals() {
		c.ToolCalls = d.mendCalls(c.ToolCalls)
		c.Content = mapText(c.Content, func(text string) string {
			mended, _ := d.kinds.Mend(text, 0, m)
			return mended
		})
	}
	d.written.Content, d.written.ToolCalls = c.Content, c.ToolCalls
	metadata, key := string(c.Metadata), c.ProfileKey
	redactCommand(m, reflect.ValueOf(c).Elem())
	e.Partial, c.ProfileKey = m.text(e.Partial), d.mask(key) // as the key was stored
	if c.Type == events.CommandFail {                        // the customer may be shown its reason
		c.Reason = d.kinds.Retire(c.Reason, values{u: &User{}})
	}
	if string(c.Metadata) != metadata {
		e.RealMetadata = m.keepExact(placeholders.RestoreJSON(string(c.Metadata), m), metadata)
	}
	if c.Role == events.RoleUser && c.Content.String() != d.written.Content.String() {
		e.Fingerprint = e.Fingerprint.short()
	}
}

func (d *decider) newMint(s *session) *mint {
	c := &d.e.Command
	m := &mint{
		Rules: d.Rules, known: values{d.u, d.e.Episode}, hasEpisode: d.e.Opens || d.e.Episode != 0 && s.isOpen(),
		fromUser: c.Role == events.RoleUser || c.Type == events.CommandImport, room: maxOriginalsBytes - d.u.originals.size,
	}
	if c.Role == events.RoleTool || c.Type == events.CommandImport {
		m.room -= maxOriginalsBytes / 4 // a long result must leave room for what the user types
	}
	if d.settings.Privacy.Names {
		m.context.Names = d.u.originals.names
	}
	if c.Role == events.RoleUser && s != nil {
		m.question = s.History.LastAssistantText()
	}
	return m
}

// mapText changes the text of content, and not what it pointed to.
func mapText(content events.Content, change func(string) string) events.Content {
	content.Text, content.Parts = change(content.Text), slices.Clone(content.Parts)
	for i := range content.Parts {
		content.Parts[i].Text = change(content.Parts[i].Text)
	}
	return content
}

// profile redacts each value with its key as context, so that {"password": "tulip"} is caught.
func (m *mint) profile(written events.Profile) events.Profile {
	profile := make(events.Profile, len(written))
	for _, key := range slices.Sorted(maps.Keys(written)) {
		prefix := key + ": "
		value, ok := strings.CutPrefix(m.text(prefix+written[key]), prefix)
		if !ok {
			value = m.text(written[key])
		}
		profile[m.Rules.mask(key)] = value
	}
	return profile
}

// providerData leaves what is signed as it is, since a signature covers the exact text.
func (m *mint) providerData(data jsontext.Value) jsontext.Value {
	return window.MapProviderText(data, m.text)
}

func (m *mint) json(value jsontext.Value) jsontext.Value {
	return m.redactor.JSON([]byte(m.disarm(string(value))), m.replace)
}

func (m *mint) content(content events.Content) events.Content {
	m.context.Question = m.question
	content = mapText(content, m.text)
	m.context.Question = ""
	for i := range content.Parts {
		part := &content.Parts[i]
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
