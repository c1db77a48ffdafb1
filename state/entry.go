package state

import (
	"fmt"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// Entry is what the journal keeps of one input: the redacted command and the decisions taken on it.
type Entry struct {
	UserID string
	Time   time.Time
	// SessionID is the command's, and empty if only timers fired.
	SessionID string
	// Seq is the user's last event before this entry.
	Seq    uint64
	Trace  string
	Digest uint64
	// Command has no type if only timers fired, and only its address if it was rejected.
	Command events.Command
	Sender  identity.Sender

	position  uint64
	line      int
	rejection *events.Rejection

	// What came before the command, and the user's last event after that.
	steps      []step
	expired    bool
	commandSeq uint64

	decisions
}

type decisions struct {
	// run is the run of the session that the command went to, or 0 if there was none.
	run uint64
	// opens says that the command began that run, from what the last one left in inherited.
	opens     bool
	inherited []byte
	// bare marks a recall for an erased user, which is answered and leaves nothing.
	bare bool

	issued       map[redaction.Kind]int
	realMetadata string
	// vector is a remote embedder's. A local one's is made again.
	vector embedding.Vector
	model  string

	topic    topic.Decision
	audience *audience
	memories []window.Memory
	verdicts []verdict
}

// Rejected reports whether the entry does nothing but reject a command.
func (e *Entry) Rejected() bool { return e.rejection != nil && len(e.steps) == 0 && !e.expired }

// Erases reports whether the entry erases its user.
func (e *Entry) Erases() bool { return e.Command.Type == events.CommandErase && e.rejection == nil }

func (e *Entry) dropCommand() {
	e.Command, e.SessionID, e.decisions = events.Command{}, "", decisions{}
}

// inheritance returns the closed session that the entry opens again, or nil.
func (e *Entry) inheritance() *session {
	var last session
	if len(e.inherited) == 0 || decode(e.inherited, &last) != nil {
		return nil
	}
	return &last
}

// Append appends the entry in its stored form, which is under 900 KB.
func (e *Entry) Append(dst []byte) []byte {
	c := codec{data: append(dst, formatVersion)}
	e.transcode(&c)
	return c.data
}

// DecodeEntry reads what [Entry.Append] wrote. The result shares no memory with it.
func DecodeEntry(stored []byte) (*Entry, error) {
	e := &Entry{}
	err := checkVersion(stored)
	if err == nil {
		c := codec{data: stored[1:], reading: true}
		e.transcode(&c)
		c.damaged = c.damaged || len(e.verdicts) != len(e.Command.ToolCalls)
		err = c.end()
	}
	if err != nil {
		return nil, fmt.Errorf("decode journal entry: %w", err)
	}
	return e, nil
}

func (e *Entry) transcode(c *codec) {
	nanoseconds := e.Time.UnixNano()
	text(c, &e.UserID)
	number(c, &nanoseconds)
	number(c, &e.Seq)
	text(c, &e.Trace)
	number(c, &e.Digest)
	transcodeCommand(c, &e.Command)
	number(c, &e.Sender.Kind)
	text(c, &e.Sender.Role)
	text(c, &e.Sender.Locale)
	number(c, &e.position)
	number(c, &e.line)
	optional(c, &e.rejection, func(c *codec, r *events.Rejection) {
		text(c, &r.Code)
		text(c, &r.Message)
	})
	list(c, &e.steps, func(c *codec, s *step) {
		number(c, &s.kind)
		number(c, &s.run)
		number(c, &s.time)
		number(c, &s.seq)
	})
	flag(c, &e.expired)
	number(c, &e.commandSeq)
	e.decisions.transcode(c)
	if c.reading {
		e.Time, e.SessionID = timeOf(nanoseconds), e.Command.SessionID
	}
}

func (d *decisions) transcode(c *codec) {
	number(c, &d.run)
	flag(c, &d.opens)
	blob(c, &d.inherited)
	flag(c, &d.bare)
	table(c, &d.issued, number)
	text(c, &d.realMetadata)
	vector, _ := d.vector.MarshalBinary()
	if blob(c, &vector); c.reading && len(vector) > 0 && d.vector.UnmarshalBinary(vector) != nil {
		c.damaged = true
	}
	text(c, &d.model)
	number(c, &d.topic.ID)
	number(c, &d.topic.Change)
	float(c, &d.topic.Score)
	optional(c, &d.audience, func(c *codec, a *audience) {
		table(c, &a.Profile, text)
		list(c, &a.Frequent, text)
		flag(c, &a.FirstTime)
	})
	list(c, &d.memories, func(c *codec, m *window.Memory) {
		text(c, &m.ID)
		text(c, &m.Text)
		text(c, &m.Speaker)
		float(c, &m.Score)
		number(c, &m.Time)
		list(c, &m.SourceIDs, text)
	})
	list(c, &d.verdicts, func(c *codec, v *verdict) {
		text(c, &v.tool)
		text(c, &v.dataScope)
		blob(c, &v.arguments)
		text(c, &v.realArguments)
		text(c, &v.denial)
		text(c, &v.page)
	})
}

// transcodeCommand leaves out the claims, which Sender holds in verified form.
func transcodeCommand(c *codec, command *events.Command) {
	text(c, &command.Type)
	text(c, &command.ID)
	text(c, &command.SessionID)
	text(c, &command.Role)
	text(c, &command.Content.Text)
	list(c, &command.Content.Parts, transcodePart)
	text(c, &command.Name)
	list(c, &command.ToolCalls, func(c *codec, call *events.ToolCall) {
		text(c, &call.ID)
		text(c, &call.Function.Name)
		text(c, &call.Function.Arguments)
	})
	text(c, &command.ToolCallID)
	text(c, &command.Channel)
	blob(c, &command.Metadata)
	text(c, &command.RequestType)
	table(c, &command.Profile, text)
	text(c, &command.ReplyTo)
	blob(c, &command.ProviderData)
	optional(c, &command.Instructions, text)
	optional(c, &command.Plan, text)
	text(c, &command.Mode)
	text(c, &command.Query)
	number(c, &command.Limit)
	optional(c, &command.MinScore, float)
	text(c, &command.Text)
	text(c, &command.Reason)
}

func transcodePart(c *codec, part *events.Part) {
	text(c, &part.Type)
	text(c, &part.Text)
	optional(c, &part.Image, func(c *codec, image *events.Image) {
		text(c, &image.URL)
		text(c, &image.Detail)
	})
	optional(c, &part.Audio, func(c *codec, audio *events.Audio) {
		text(c, &audio.Data)
		text(c, &audio.Format)
	})
	optional(c, &part.File, func(c *codec, file *events.File) {
		text(c, &file.ID)
		text(c, &file.Name)
		text(c, &file.Data)
	})
}
