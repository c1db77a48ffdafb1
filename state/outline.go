package state

// OutlineSessions is [Rules.DescribeSessions] for a reader who needs only to know what each session
// is doing. It reads no message, and leaves out the turns, the tokens, the task and the originals.
func (r *Rules) OutlineSessions(u *User, id string) (views []SessionView) {
	for _, s := range u.Sessions {
		if id != "" && s.ID != id {
			continue
		}
		view := SessionView{
			SessionID: s.ID, Open: s.isOpen(), State: s.Phase.state(), TurnID: s.Turn.ID, Persona: r.persona(s).Name,
			Channel: s.Turn.Channel, Awaiting: s.Windows.Awaiting, Approvals: s.approvals(),
		}
		for _, c := range s.Calls {
			if c.State == callOpen {
				view.OpenCalls = append(view.OpenCalls, c.Tool)
			}
		}
		views = append(views, view)
	}
	return views
}
