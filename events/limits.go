package events

// Limits on a command, in bytes unless the name says otherwise. Together they
// keep a command, its token and every event that echoes it under the broker's
// payload limit of 1 MiB.
const (
	// MaxCommandBytes bounds a command's body, both as sent and as decoded.
	MaxCommandBytes = 800 << 10
	// MaxIDBytes bounds command, session and user ids.
	MaxIDBytes = 256
	// MaxToolCallIDBytes bounds a model's id for a tool call, in which some gateways pack a signature.
	MaxToolCallIDBytes = 8 << 10
	// MaxNameBytes bounds names: speaker, tool, channel, role, locale, request type and profile key.
	MaxNameBytes = 128
	// MaxMetadataBytes bounds a turn's metadata, which every event that serves the turn repeats.
	MaxMetadataBytes = 16 << 10
	// MaxProviderDataBytes bounds an assistant turn's provider data.
	MaxProviderDataBytes = 256 << 10
	// MaxProfileEntries bounds the number of preferences in a profile.
	MaxProfileEntries = 32
	// MaxProfileValueBytes bounds one preference.
	MaxProfileValueBytes = 512
	// MaxReasonBytes bounds a command's reason.
	MaxReasonBytes = 4 << 10
	// MaxParts bounds the number of content parts in a turn.
	MaxParts = 256
	// MaxToolCalls bounds the number of tool calls in a turn.
	MaxToolCalls = 128
	// MaxPassages bounds the number of passages in a turn's context.
	MaxPassages = 256
	// MaxImportedMessages bounds the number of messages in one import command.
	MaxImportedMessages = 500
	// MaxRecallLimit bounds the number of memories that a recall asks for.
	MaxRecallLimit = 100
	// MaxDepth bounds the nesting of JSON arrays and objects.
	MaxDepth = 64
)
