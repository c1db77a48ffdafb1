package transcript

import (
	"encoding/hex"
	"errors"
	"reflect"
	"testing"

	"github.com/turnfold/turnfold/events"
)

// These bytes are in users' stores. A change that alters them needs a new version and a migration.
const (
	storedRoot  = "01a401050281ab01010204030a04184605189f06425b6e0761610882a2016161028103a201616103184609140af50b0103a701050205031841041841051106429b9f0761620451a4010505184107a101647461696c006162"
	storedPiece = "01a401010204030104588cb4010102090362696404647475726e0518320665636175736507a101647465787408646e616d6509637765620af50b656d6f64656c0c6473746f700da101070e6463616c6c0f627b7d10656167656e7411f5126568756d616e136469646c65006161a4010305183c07a1016772656d6f766564006161a4010405184607a1016977697468647261776e006161"
)

var everyField = Item{
	Position: 1, Kind: Closed, ID: "id", TurnID: "turn", Time: 50, ReplyTo: "cause", Content: events.Text("text"), Name: "name",
	Channel: "web", Human: true, Model: "model", FinishReason: "stop", Usage: events.Usage{PromptTokens: 7}, CallID: "call",
	Arguments: "{}", Approver: "agent", Approved: true, State: events.StateHuman, Reason: "idle",
}

func TestTheStoredBytesArePinned(t *testing.T) {
	l, disk := &Log{}, newStore(t)
	l.Append("a", everyField)
	l.Append("a", said(10, "expired"))
	l.Append("a", said(60, "removed"))
	l.Append("a", said(70, "withdrawn"))
	l.closeTail()
	l.Append("b", said(65, "tail"))
	l.Expire(20)
	disk.save(l)
	l.Remove("a", []uint64{3})
	l.RemoveSince("a", 70)
	disk.save(l)
	if root, piece := hex.EncodeToString(disk.root), hex.EncodeToString(disk.pieces["t1"]); root != storedRoot || piece != storedPiece {
		t.Fatalf("the format changed:\nroot %s\npiece %s", root, piece)
	}
	l = disk.load()
	disk.attach(l, l.Missing(""))
	if got := l.Items("a"); !reflect.DeepEqual(got, []Item{everyField}) {
		t.Errorf("got %+v", got)
	}
	disk.root[0]++
	if _, err := Load(disk.root); !errors.Is(err, ErrLaterFormat) {
		t.Errorf("a later format gives %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	root, _ := hex.DecodeString(storedRoot)
	piece, _ := hex.DecodeString(storedPiece)
	f.Add(root, piece)
	f.Fuzz(func(t *testing.T, root, piece []byte) {
		l, err := Load(root)
		if err != nil {
			return
		}
		for _, name := range l.Missing("") {
			_ = l.Attach(name, piece)
		}
		for _, s := range l.Sessions() {
			l.RemoveSince(s.ID, s.Updated)
		}
		l.Expire(l.Oldest() + 1)
		l.Append("a", everyField)
		saved, _ := l.Save()
		if _, err := Load(saved); err != nil {
			t.Errorf("what was saved cannot be loaded: %v", err)
		}
	})
}
