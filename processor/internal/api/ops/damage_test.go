package ops_test

import (
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// stored is one user's place in the store of a site on an outside server.
type stored struct {
	*site
	users.Buckets
	streams *store.Streams
	ref     keyring.Ref
}

func (s *site) stored(user string) stored {
	ctx := s.t.Context()
	provisioner := must(store.NewProvisioner(ctx, s.sdk.Conn(), s.options.Settings))
	streams := must(provisioner.Streams(ctx, must(provisioner.Meta(ctx))))
	deployment := must(keyring.ReadDeployment(ctx, streams.Meta, store.Names{}))
	ring := must(keyring.Open(func() ([][]byte, error) { return must(keyfile.Open(s.options.Dir)).Master, nil }, deployment.Key))
	subjects := store.Names{}.Partition(replay.PartitionOf(user, partitions))
	return stored{s, users.Buckets{Ring: ring, Subjects: subjects, Secrets: streams.Secrets, Sessions: streams.Sessions}, streams, ring.Ref(user)}
}

func (s stored) deleteSnapshot() {
	check(must(s.js.Stream(s.t.Context(), s.streams.Sessions.Name())).Purge(s.t.Context(), jetstream.WithPurgeSubject(s.StateFilter(s.ref))))
}

func (s stored) damageSnapshot() {
	must(s.js.Publish(s.t.Context(), s.RootSubject(s.ref), []byte("damaged")))
}

// trimJournal does what retention does: it keeps only the partition's last commit.
func (s stored) trimJournal() {
	last := must(store.Last(s.t.Context(), s.streams.Journal, s.Subjects.Journal))
	check(s.streams.Journal.Purge(s.t.Context(), s.Subjects.Journal, last.Seq))
}

// lastCommit returns the last commit that has an entry of the user, which must be its only one.
func (s stored) lastCommit() (last journal.Commit, seq uint64) {
	check(s.streams.Journal.Scan(s.t.Context(), s.Subjects.Journal, 1, 0, func(m store.Message) error {
		if commit := must(journal.Read(m)); len(commit.Records) == 1 && commit.Records[0].User == s.ref {
			last, seq = commit, m.Seq
		}
		return nil
	}))
	return last, seq
}

// appendRecord adds a commit to the journal of a stopped processor.
func (s stored) appendRecord(record journal.Record) {
	tip := must(store.Last(s.t.Context(), s.streams.Journal, s.Subjects.Journal))
	commit := must(journal.Read(tip))
	commit.Previous, commit.Records = tip.Seq, []journal.Record{record}
	must(s.streams.Journal.Append(s.t.Context(), store.Guard{}, must(commit.Message(s.Subjects.Journal))))
}

func (s stored) deleteCommit(seq uint64) {
	check(must(s.js.Stream(s.t.Context(), s.streams.Journal.Name())).DeleteMsg(s.t.Context(), seq))
}

func (s stored) key() *keyring.Key {
	return must(s.LoadKeys(s.t.Context(), store.Guard{}, []keyring.Ref{s.ref}))[0].Key
}
