package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const (
	allPartitions = -1
	// shareWays is into how many parts a partition's users are split at a time.
	shareWays = 4
)

// share is a part of the users: those of a partition whose number leaves a remainder.
type share struct {
	partition       int
	ways, remainder uint64
	// only narrows the share further, unless it is nil.
	only map[keyring.Ref]bool
}

func everyone() share { return share{partition: allPartitions, ways: 1} }

func shareOf(partition int, refs ...keyring.Ref) share {
	s := share{partition: partition, ways: 1}
	if len(refs) > 0 {
		s.only = make(map[keyring.Ref]bool, len(refs))
	}
	for _, ref := range refs {
		s.only[ref] = true
	}
	return s
}

func (s share) has(ref keyring.Ref) bool {
	return binary.BigEndian.Uint64(ref[:])%s.ways == s.remainder && (s.only == nil || s.only[ref])
}

// mayBeIn spares decoding the commits that lack a share's only user.
func (s share) mayBeIn(commit []byte) bool {
	if len(s.only) == 1 {
		for ref := range s.only {
			return bytes.Contains(commit, ref[:])
		}
	}
	return true
}

// split divides by partition first, since the broker can pick those out.
func (s share) split(partitions int) (parts []share) {
	if s.partition == allPartitions {
		for s.partition = range partitions {
			parts = append(parts, s)
		}
		return parts
	}
	for i := range uint64(shareWays) {
		parts = append(parts, share{s.partition, s.ways * shareWays, s.remainder + i*s.ways, s.only})
	}
	return parts
}

// record is a journal record with its place and the rules that it was folded under.
type record struct {
	journal.Record
	partition int
	at        store.Position
	rules     *state.Rules
	// damage is set in place of the record when a whole commit cannot be decoded.
	damage error
}

// scan passes on a share's records from each commit between two sequences.
func (s Source) scan(ctx context.Context, share share, from, to uint64, visit func(seq uint64, records []record) error) error {
	if to == 0 {
		return nil
	}
	filter := s.names().AnyPartition().Journal
	if share.partition != allPartitions {
		filter = s.names().Partition(share.partition).Journal
	}
	return s.Streams.Journal.Scan(ctx, filter, from, to, func(m store.Message) error {
		if !share.mayBeIn(m.Data) {
			return visit(m.Seq, nil)
		}
		index, err := strconv.Atoi(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:])
		if err != nil { // a filler that accepting a loss has written
			return visit(m.Seq, nil)
		}
		commit, err := journal.Read(m)
		if err != nil {
			return visit(m.Seq, []record{{partition: index, at: store.Position{Commit: m.Seq}, damage: err}})
		}
		var records []record
		for i, r := range commit.Records {
			if !share.has(r.User) {
				continue
			}
			rules, err := cmp.Or(s.settings, s.Env.History).Rules(ctx, commit.Settings)
			if err != nil {
				return err
			}
			records = append(records, record{Record: r, partition: index, at: store.Position{Commit: m.Seq, Entry: i}, rules: rules})
		}
		return visit(m.Seq, records)
	})
}
