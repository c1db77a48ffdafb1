package store

import (
	"strconv"

	"github.com/turnfold/turnfold/events"
)

// Names are the private subjects of a namespace.
type Names struct{ Namespace events.Namespace }

// Partition returns the subjects of one partition.
func (n Names) Partition(index int) Subjects { return n.subjects(strconv.Itoa(index)) }

// AnyPartition returns subjects with a wildcard in place of the partition.
func (n Names) AnyPartition() Subjects { return n.subjects("*") }

// Meta returns the subject of a key in the bucket that the instances share.
func (n Names) Meta(key string) string { return n.bucket("META") + key }

// Filler is the journal's subject for messages that only use up sequences.
func (n Names) Filler() string { return n.subjects("filler").Journal }

// Roster is the plain subject on which instances say that their share changed.
func (n Names) Roster() string { return n.Namespace.String() + ".roster" }

func (n Names) bucket(suffix string) string { return "$KV." + n.Namespace.Stream(suffix) + "." }

// Subjects are one partition's. Those that end in a dot are prefixes.
type Subjects struct {
	Inbox, Tick            string
	Journal, Cursor        string
	Secrets, SecretsFence  string
	Held                   string
	Sessions, Checkpoint   string
	Schedules, FiredTimers string
}

func (n Names) subjects(partition string) Subjects {
	own := func(kind string) string { return n.Namespace.String() + "." + kind + "." + partition }
	return Subjects{
		Inbox:        own("part") + ".",
		Tick:         own("part") + ".timer.tick", // two tokens, so no user id leads here
		Journal:      own("journal"),
		Cursor:       own("cursor"),
		Secrets:      n.bucket("SECRETS") + partition + ".",
		SecretsFence: n.bucket("SECRETS") + "fence." + partition,
		Held:         n.bucket("SECRETS") + "held." + partition + ".",
		Sessions:     n.bucket("SESSIONS") + partition + ".",
		Checkpoint:   n.bucket("SESSIONS") + "fence." + partition,
		Schedules:    own("timer") + ".",
		FiredTimers:  own("fired"),
	}
}
