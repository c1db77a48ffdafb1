package events

// EventSpec is one row of [Events].
type EventSpec struct {
	Type Type
	// Heard are the parties that may hear it by plain subscription: users and channels
	// on a channel's route, and each other service on its own [Party.Route] alone.
	Heard Parties
	// Queued are the parties whose durable consumer carries it. Workers and tool runners
	// get every route, a channel its own, and agents [RouteAgent].
	Queued Parties
	// Real says that it holds real personal data, and not placeholders.
	Real bool
	// Quotes says that it may repeat the text of turns other than the one that it serves.
	Quotes bool
	// Live says that it travels on [Namespace.Live] and is never stored.
	Live bool

	// fields, unless nil, writes what is particular to the event.
	fields func(buffer, *Event) buffer
}

// Events is the table of events, which must not be changed. Rights, the consumers'
// filters and the schemas follow from it.
var Events = []EventSpec{
	{Type: Window, Queued: worker, Quotes: true, fields: buffer.window},
	{Type: Reply, Heard: user | channel, Queued: channel, Real: true, fields: buffer.reply},
	{Type: Reset, Heard: user | channel, Queued: channel, fields: buffer.reset},
	{Type: Failed, Heard: user | channel, Queued: channel, fields: buffer.reason},
	{Type: ToolAuthorized, Queued: tool, Real: true, fields: buffer.toolAuthorized},
	{Type: ToolDenied, fields: buffer.toolDenied},
	{Type: Closed, Heard: user | channel, Queued: channel, Quotes: true, fields: buffer.closed},
	{Type: SummaryRequested, Queued: worker, Quotes: true, fields: buffer.summaryRequested},
	{Type: Recalled, Heard: user | worker | tool, Quotes: true, fields: buffer.recalled},
	{Type: Erased, Heard: user | channel},
	{Type: Rejected, Heard: user | channel | worker | tool | agent, Queued: channel, fields: buffer.rejected},
	{Type: Handoff, Heard: user | channel | agent, Queued: channel | agent, Quotes: true, fields: buffer.handoff},
	{Type: Message, Heard: agent, Queued: agent, Real: true, fields: buffer.message},
	{Type: ApprovalRequested, Heard: user | channel | agent, Queued: channel | agent, Real: true, fields: buffer.approvalRequested},
	{Type: Forgotten, Heard: user | channel, Queued: channel},
	{Type: Imported, fields: buffer.imported},
	{Type: Delta, Heard: user | channel | agent, Real: true, Live: true, fields: buffer.delta},
}

// Spec returns the type's row of [Events], or nil if it is unknown.
func (t Type) Spec() *EventSpec {
	for i := range Events {
		if Events[i].Type == t {
			return &Events[i]
		}
	}
	return nil
}

// QueuedFor lists the types that a party's durable consumer carries.
func QueuedFor(p Party) (types []Type) {
	for i := range Events {
		if Events[i].Queued.Has(p) {
			types = append(types, Events[i].Type)
		}
	}
	return types
}
