package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// pageMessages stays under the 1,024 subjects that one direct get may match.
	pageMessages = 1000
	// Every partition may have a page on its way, and the broker drops a connection that is 64 MB behind.
	pageBytes = 2 << 20
	// A replica that is behind is asked again, or another one is, for this long.
	staleRetries = 100
	stalePause   = 20 * time.Millisecond
)

var errStale = errors.New("its replicas are behind")

// directGet is the body of a JetStream direct get.
type directGet struct {
	Seq      uint64     `json:"seq,omitzero"`
	Start    *time.Time `json:"start_time,omitzero"`
	Next     string     `json:"next_by_subj,omitzero"`
	Last     []string   `json:"multi_last,omitzero"`
	Batch    int        `json:"batch,omitzero"`
	MaxBytes int        `json:"max_bytes"`
}

// page is one replica's answer to a direct get.
type page struct {
	msgs []Message
	// pending counts the messages that matched and did not fit.
	pending uint64
	// reached is the replica's last sequence, for a get of last messages.
	reached uint64
}

// Fetch implements Stream. A subject may have * wildcards, if they match no more than 1,000.
func (s *JetStream) Fetch(ctx context.Context, fresh Guard, subjects ...string) (map[string]Message, error) {
	found := make(map[string]Message, len(subjects))
	for wanted := range slices.Chunk(subjects, pageMessages) {
		if err := s.fetch(ctx, fresh, wanted, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (s *JetStream) fetch(ctx context.Context, fresh Guard, wanted []string, found map[string]Message) error {
	for len(wanted) > 0 {
		asked := make([]string, len(wanted), len(wanted)+1)
		for i, subject := range wanted {
			asked[i] = s.actual(subject)
			if asked[i] != subject { // damaged, unless its stand-in has a message
				found[subject] = Message{Subject: subject}
			}
		}
		if fresh.Subject != "" { // an empty answer would not say how far the replica is
			asked = append(asked, s.actual(fresh.Subject))
		}
		got, err := s.freshPage(ctx, directGet{Last: asked}, func(p page) bool { return p.reached >= fresh.Seq || p.msgs == nil && s.single })
		if errors.Is(err, errUnreadable) {
			return s.fetchApart(ctx, fresh, wanted, found)
		}
		if err != nil {
			return err
		}
		for _, m := range got.msgs {
			found[m.Subject] = m
		}
		if got.pending == 0 {
			break
		}
		left := slices.DeleteFunc(slices.Clone(wanted), func(subject string) bool { return found[subject].Seq != 0 })
		if len(left) == len(wanted) { // a wildcard matches more than one answer holds
			return s.fetchApart(ctx, fresh, wanted, found)
		}
		wanted = left
	}
	return nil
}

// Scan implements Stream.
func (s *JetStream) Scan(ctx context.Context, filter string, from, to uint64, visit func(Message) error) error {
	for from = max(from, 1); to == 0 || from <= to; {
		get := directGet{Seq: from, Next: filter, Batch: pageMessages}
		got, err := s.page(ctx, get)
		if err == nil && len(got.msgs) == 0 && to != 0 {
			got, err = s.pageOfLeader(ctx, get)
		}
		if err != nil || len(got.msgs) == 0 {
			return s.failed("read", err)
		}
		for _, m := range got.msgs {
			if to != 0 && m.Seq > to {
				return nil
			}
			if err := visit(m); err != nil {
				return err
			}
			from = m.Seq + 1
		}
	}
	return nil
}

// pageOfLeader follows a page that should not have been empty. It is empty again only if the leader has nothing either.
func (s *JetStream) pageOfLeader(ctx context.Context, get directGet) (page, error) {
	m, err := s.Next(ctx, get.Next, Start{Seq: get.Seq})
	if err != nil || m.Seq == 0 {
		return page{}, err
	}
	return s.freshPage(ctx, get, func(p page) bool { return len(p.msgs) > 0 })
}

// Next implements Stream.
func (s *JetStream) Next(ctx context.Context, filter string, from Start) (Message, error) {
	get := struct {
		Seq   uint64    `json:"seq,omitzero"`
		Start time.Time `json:"start_time,omitzero"`
		Next  string    `json:"next_by_subj"`
	}{from.Seq, from.Time, filter}
	var answer struct {
		Message struct {
			Subject string    `json:"subject"`
			Header  []byte    `json:"hdrs"`
			Data    []byte    `json:"data"`
			Seq     uint64    `json:"seq"`
			Time    time.Time `json:"time"`
		} `json:"message"`
		Error *jetstream.APIError `json:"error"`
	}
	if err := s.call(ctx, "STREAM.MSG.GET.", get, &answer); err != nil {
		return Message{}, s.failed("read", err)
	}
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		return Message{}, s.failed("read", answer.Error)
	}
	m := answer.Message
	header, _ := nats.DecodeHeadersMsg(m.Header) // a publisher's may be malformed
	return Message{Subject: s.original(m.Subject), Header: header, Data: m.Data, Seq: m.Seq, Time: m.Time}, nil
}

// SeqAt returns the sequence of the first message stored at or after t, or 0 if there is none.
func (s *JetStream) SeqAt(ctx context.Context, t time.Time) (uint64, error) {
	got, err := s.page(ctx, directGet{Start: &t, Next: ">", Batch: 1})
	if err != nil || len(got.msgs) == 0 {
		return 0, s.failed("read", err)
	}
	return got.msgs[0].Seq, nil
}

// Count returns how many messages on filter have a sequence above after.
func (s *JetStream) Count(ctx context.Context, filter string, after uint64) (uint64, error) {
	got, err := s.page(ctx, directGet{Seq: after + 1, Next: filter, Batch: 1})
	return uint64(len(got.msgs)) + got.pending, s.failed("read", err)
}

func (s *JetStream) freshPage(ctx context.Context, get directGet, isFresh func(page) bool) (page, error) {
	for range staleRetries {
		got, err := s.page(ctx, get)
		if err != nil || isFresh(got) {
			return got, s.failed("read", err)
		}
		time.Sleep(stalePause) // the next page notices if ctx has ended
	}
	return page{}, s.failed("read", errStale)
}

func (s *JetStream) page(ctx context.Context, get directGet) (page, error) {
	ctx, cancel := s.deadline(ctx, len(get.Last))
	defer cancel()
	get.MaxBytes = pageBytes
	body, err := json.Marshal(get)
	if err != nil {
		return page{}, err
	}
	answers := make(chan *nats.Msg, pageMessages+controlMessages)
	sub, err := s.reads.ChanSubscribe(s.reads.NewInbox(), answers)
	if err != nil {
		return page{}, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	if err := s.reads.PublishRequest(s.api("DIRECT.GET."+s.name), sub.Subject, body); err != nil {
		return page{}, err
	}
	var got page
	var previous uint64
	for {
		var m *nats.Msg
		select {
		case m = <-answers:
		case <-ctx.Done():
			return page{}, ctx.Err()
		}
		status := m.Header.Get("Status")
		if m.Header.Get(jetstream.SequenceHeader) != "" { // a stored message's status is its publisher's
			status = ""
		}
		if status == "503" {
			return page{}, nats.ErrNoResponders
		}
		if status == "404" && m.Header.Get("Description") == "No Results" || status == "404" && get.Last == nil && previous == 0 {
			return page{}, nil
		}
		if status == "404" {
			return page{}, errUnreadable
		}
		if status != "" && status != "204" {
			return page{}, fmt.Errorf("%s %s", status, m.Header.Get("Description"))
		}
		// Each answer names the one before, which shows a loss on the way.
		if number(m.Header, "Nats-Last-Sequence") != previous {
			return page{}, errors.New("part of the answer was lost")
		}
		if status == "204" {
			got.pending, got.reached = number(m.Header, "Nats-Num-Pending"), number(m.Header, "Nats-UpTo-Sequence")
			return got, nil
		}
		previous = number(m.Header, jetstream.SequenceHeader)
		stored, _ := time.Parse(time.RFC3339Nano, added(m.Header, jetstream.TimeStampHeaer))
		got.msgs = append(got.msgs, Message{Subject: s.original(added(m.Header, jetstream.SubjectHeader)), Header: m.Header, Data: m.Data, Seq: previous, Time: stored})
	}
}

// added returns a header that the server put after any that the publisher sent.
func added(header nats.Header, key string) string {
	if values := header[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func number(header nats.Header, key string) uint64 {
	n, _ := strconv.ParseUint(added(header, key), 10, 64)
	return n
}
