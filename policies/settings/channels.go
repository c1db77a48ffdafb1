package settings

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// Channel is a way by which users reach Turnfold, such as a web chat.
type Channel struct {
	Name string `json:"-"`
	// DebounceSeconds is the quiet after a user's message that a window waits for. A burst waits at most five times this.
	DebounceSeconds float64 `json:"debounceSeconds" min:"0" max:"60"`
}

// Debounce is how long a window waits for the next message of a burst.
func (c Channel) Debounce() time.Duration {
	return time.Duration(c.DebounceSeconds * float64(time.Second))
}

// Channels is a mapping that keeps the file's order. A file may also give a list of names.
type Channels []Channel

// Names lists the channels' names.
func (c Channels) Names() []string {
	names := make([]string, len(c))
	for i := range c {
		names[i] = c[i].Name
	}
	return names
}

// Find returns the channel of that name. The channel of the HTTP API is always there.
func (c Channels) Find(name string) (Channel, bool) {
	if i := slices.IndexFunc(c, func(channel Channel) bool { return channel.Name == name }); i >= 0 {
		return c[i], true
	}
	return Channel{Name: name}, name == events.APIChannel
}

// Default names the channel of a turn that names none.
func (c Channels) Default() string {
	if _, listed := c.Find(events.DefaultChannel); listed || len(c) == 0 {
		return events.DefaultChannel
	}
	return c[0].Name
}

// MarshalJSONTo writes the channels as a mapping.
func (c Channels) MarshalJSONTo(enc *jsontext.Encoder) error { return marshalNamed(enc, c) }

// UnmarshalJSONFrom reads what MarshalJSONTo wrote.
func (c *Channels) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return unmarshalNamed(dec, (*[]Channel)(c))
}

func (d *decoder) checkChannels(channels []string) {
	if len(channels) == 0 || len(channels) > 256 {
		d.fail("channels", "list from 1 to 256 channels")
		return
	}
	d.checkListedNames("channels", channels)
	for i, name := range channels {
		switch key := indexed("channels", i); {
		case strings.HasPrefix(name, "_") || len(name) > 64:
			d.fail(key, "a channel's name cannot start with _ or be longer than 64 bytes")
		case name == events.APIChannel:
			d.fail(key, "%q is the HTTP API's own channel; give yours another name", name)
		case slices.Index(channels, name) < i:
			d.fail(key, "%q is listed twice", name)
		}
	}
}
