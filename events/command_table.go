package events

import (
	"reflect"
	"slices"
	"strings"
)

// CommandSpec is one row of [Commands].
type CommandSpec struct {
	Type CommandType
	// Role and Human tell the kinds of turn apart.
	Role  Role
	Human bool
	// From are the parties that may send it.
	From Parties
	// Fields are the JSON names that count beside type, id and sessionId. Validate clears all others.
	Fields string

	// check, unless nil, validates what is particular to the command.
	check func(*Command) *Rejection
	// foreign holds the indexes in Command of the fields to clear.
	foreign []int
}

// Commands is the table of commands, which must not be changed. Rights, validation
// and the schemas follow from it. Package state gives each row its behaviour.
var Commands = compile([]CommandSpec{
	{Type: CommandTurn, Role: RoleUser, From: user | channel, check: checkUserTurn,
		Fields: "role content name claims channel metadata requestType profile replaces context timezone"},
	{Type: CommandTurn, Role: RoleAssistant, From: worker, check: checkAssistantTurn,
		Fields: "role content name refusal tool_calls replyTo providerData channel model finishReason usage"},
	{Type: CommandTurn, Role: RoleAssistant, Human: true, From: agent, check: checkHumanTurn, Fields: "role content name human channel"},
	{Type: CommandTurn, Role: RoleTool, From: tool, check: checkToolTurn, Fields: "role content name tool_call_id"},
	{Type: CommandTask, From: worker, check: checkTask, Fields: "instructions plan"},
	{Type: CommandReset, From: user | channel | ops, check: checkReset, Fields: "channel mode"},
	{Type: CommandClose, From: user | channel | ops | agent, Fields: "channel"},
	{Type: CommandRecall, From: user | worker | tool | ops, check: checkRecall, Fields: "channel query limit minScore"},
	{Type: CommandSummary, From: worker, check: checkReplyTo, Fields: "replyTo text"},
	{Type: CommandFail, From: worker, check: checkReplyTo, Fields: "replyTo reason"},
	{Type: CommandErase, From: user | ops, Fields: "channel"},
	{Type: CommandCancel, From: user | channel | agent, Fields: "channel turnId"},
	{Type: CommandRegenerate, From: user | channel, Fields: "channel"},
	{Type: CommandHandoff, From: channel | ops | agent, check: checkHandoff, Fields: "channel to reason"},
	{Type: CommandApprove, From: user | channel | agent, check: checkApprove, Fields: "channel callId approved reason"},
	{Type: CommandForget, From: user | channel | ops, check: checkForget, Fields: "channel turnId memoryId profileKey all"},
	{Type: CommandImport, From: ops, check: checkImport, Fields: "messages"},
})

func compile(table []CommandSpec) []CommandSpec {
	for i := range table {
		own := append(strings.Fields(table[i].Fields), "type", "id", "sessionId")
		for field := range reflect.TypeFor[Command]().Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !slices.Contains(own, name) {
				table[i].foreign = append(table[i].foreign, field.Index[0])
			}
		}
	}
	return table
}

// Spec returns the command's row of [Commands], or nil if its type or role is unknown.
func (c *Command) Spec() *CommandSpec {
	for i := range Commands {
		spec := &Commands[i]
		if spec.Type == c.Type && (c.Type != CommandTurn || spec.Role == c.Role && (spec.Human == c.Human || c.Role != RoleAssistant)) {
			return spec
		}
	}
	return nil
}

func (t CommandType) known() bool {
	return slices.ContainsFunc(Commands, func(spec CommandSpec) bool { return spec.Type == t })
}

func commandTypes() string {
	var names []string
	for i := range Commands {
		names = append(names, string(Commands[i].Type))
	}
	return strings.Join(slices.Compact(names), ", ")
}
