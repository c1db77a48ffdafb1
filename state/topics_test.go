package state_test

import (
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

const (
	parcel       = "Where is my parcel? The order number is ORD-7731 and the delivery is late."
	courier      = "Which courier is delivering that parcel?"
	otherMatter  = "I also need to find a cheap Italian restaurant in the city centre for dinner tonight."
	backToParcel = "Back to my late parcel ORD-7731: can the courier change the delivery address?"
)

func twoTopics(t *testing.T, action string) (*chat, outcome) {
	c := newChat(t, shop, detecting, noRecall, func(s *settings.Settings) { s.Conversation.TopicSwitch.Action = action })
	c.exchange(parcel, "The parcel left our warehouse and the delivery is due on Friday.")
	c.exchange(courier, "JNE is delivering it. Is there anything else I can help with?").is(events.Window)
	return c, c.exchange(otherMatter, "Trattoria Roma is a cheap Italian restaurant in the centre.")
}

func TestSwitchParksAndReturnResumes(t *testing.T) {
	c, got := twoTopics(t, settings.ActionSoftReset)
	reset, w := got.is(events.Reset, events.Window).events[0], got.window()
	equal(t, "reset", string(reset.Mode)+" "+reset.Reason, "soft topic-switch")
	equal(t, "change", w.Topic.Change, events.TopicSwitched)
	equal(t, "the parked turn is whole", w.holds(parcel), false)
	equal(t, "the exchange just before is whole", w.holds(courier), true)
	has(t, w.messages[1].Content.Text, "ORD-7731")

	c.exchange("Does that restaurant have a table for two?", "Yes, at seven. Anything else?")
	c.restart()
	w = c.says(backToParcel).is(events.Reset, events.Window).window()
	equal(t, "topic", w.Topic, events.Topic{ID: 1, Change: events.TopicResumed, Score: w.Topic.Score})
	equal(t, "the turns are back", w.holds(parcel) && w.holds(courier) && !w.holds(otherMatter), true)

	c.wait(time.Hour)
	equal(t, "sources of the parked turn", len(c.recall(parcel)[0].SourceIDs), 1)
}

func TestOtherActionsOnASwitch(t *testing.T) {
	_, got := twoTopics(t, settings.ActionNone)
	w := got.is(events.Window).window()
	equal(t, "window", w.Topic.Change+" "+w.roles(), "switched SUAUAU")

	c, got := twoTopics(t, settings.ActionHardReset)
	equal(t, "mode", got.only(events.Reset).Mode, events.ModeHard)
	equal(t, "roles", got.window().roles(), "SU")
	c.wait(time.Hour)
	lacks(t, c.export(), "ORD-7731")
}

func TestRequestedSoftReset(t *testing.T) {
	c := newChat(t, shop, detecting, noRecall)
	c.exchange(parcel, "It is due on Friday.")
	c.exchange(courier, "JNE.")
	c.send(with{"type": "reset", "mode": "soft"}).is(events.Reset)
	w := c.says(otherMatter).is(events.Window).window()
	equal(t, "topic", w.Topic.ID, 2)
	equal(t, "the parked turn is whole", w.holds(parcel), false)
	has(t, w.text(), "ORD-7731")
}

func TestFrequentTopicsReachTheSystemPrompt(t *testing.T) {
	c := newChat(t, shop, noRecall)
	for range 4 {
		c.exchange(parcel, "It is due on Friday.")
		c.wait(time.Hour)
	}
	has(t, c.says("Hello").window().messages[0].Content.Text, "Frequent topics", "parcel")
}
