package state

import "github.com/turnfold/turnfold/events"

// behaviour is what the fold does with one row of [events.Commands]. Each function
// gets the command's session, which may be closed or nil. Any of them may be nil.
type behaviour struct {
	// opens says that the command begins an episode if its session has none.
	opens bool
	// check rejects a command that the state does not allow. It comes before redaction.
	check func(*decider, *session) *events.Rejection
	// prepare takes the steps that must come before the command.
	prepare func(*decider, *applier, *session)
	// decide fills in the entry's decisions, from the redacted command.
	decide func(*decider, *session)
	apply  func(*applier, *session)
}

type behaviourKey struct {
	command events.CommandType
	role    events.Role
	human   bool
}

var behaviours = map[behaviourKey]behaviour{
	{events.CommandTurn, events.RoleUser, false}:      {opens: true, check: (*decider).checkUserTurn, decide: (*decider).userTurn, apply: (*applier).userTurn},
	{events.CommandTurn, events.RoleAssistant, false}: {opens: true, check: (*decider).checkAssistantTurn, decide: (*decider).assistantTurn, apply: (*applier).assistantTurn},
	{events.CommandTurn, events.RoleAssistant, true}:  {opens: true, check: (*decider).checkHumanTurn, decide: (*decider).assistantTurn, apply: (*applier).humanTurn},
	{events.CommandTurn, events.RoleTool, false}:      {check: (*decider).checkToolTurn, apply: (*applier).toolTurn},

	{command: events.CommandTask}:       {opens: true, check: (*decider).checkNotErased, apply: (*applier).task},
	{command: events.CommandReset}:      {prepare: (*decider).prepareReset, apply: (*applier).reset},
	{command: events.CommandClose}:      {prepare: (*decider).prepareClose, apply: (*applier).closeOnRequest},
	{command: events.CommandRecall}:     {check: (*decider).checkRecall, decide: (*decider).recall, apply: (*applier).recall},
	{command: events.CommandSummary}:    {check: (*decider).checkSummary, apply: (*applier).summary},
	{command: events.CommandFail}:       {check: (*decider).checkFail, apply: (*applier).fail},
	{command: events.CommandErase}:      {apply: (*applier).erase},
	{command: events.CommandCancel}:     {check: (*decider).checkCancel, decide: (*decider).cancel, apply: (*applier).cancel},
	{command: events.CommandRegenerate}: {opens: true, check: (*decider).checkRegenerate, apply: (*applier).regenerate},
	{command: events.CommandHandoff}:    {check: (*decider).checkNotErased, apply: (*applier).handoff},
	{command: events.CommandApprove}:    {check: (*decider).checkApprove, apply: (*applier).approve},
	{command: events.CommandForget}:     {check: (*decider).checkForget, prepare: (*decider).prepareForget, apply: (*applier).forget},
	{command: events.CommandImport}:     {check: (*decider).checkImport, decide: (*decider).importMessages, apply: (*applier).importMessages},
}

func behaviourOf(c *events.Command) behaviour {
	return behaviours[behaviourKey{c.Type, c.Role, c.Human}]
}
