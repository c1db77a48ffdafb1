package health

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/internal/storage/disk"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
)

// Clocks that differ by more than these are reported.
const noticeableSkew, harmfulSkew = time.Second, 30 * time.Second

// Examination is what one instance finds about itself.
type Examination struct {
	Findings []Finding `json:"findings"`
	// SigningKey and Settings are fingerprints, which all instances should share.
	SigningKey string `json:"signingKey"`
	Settings   string `json:"settings"`
}

// Local examines this instance.
func (d *Doctor) Local(ctx context.Context) Examination {
	mac := hmac.New(sha256.New, d.Keys.Signing)
	mac.Write([]byte("turnfold signing key"))
	return Examination{
		Findings:   slices.Concat(d.instance(), d.keys(), d.disk(), d.clock(ctx)),
		SigningKey: hex.EncodeToString(mac.Sum(nil)[:8]),
		Settings:   hex.EncodeToString(d.Env.History.Current().ID[:]),
	}
}

func (d *Doctor) instance() []Finding {
	r := Report{Check: "instance"}
	if err := d.Ready(); err != nil {
		r.Add(Problem, "Its log says more. It goes on by itself once the cause is gone.", "it is not ready: %v", err)
	}
	for _, limit := range d.DeferredLimits() {
		r.Add(Warning, "It takes effect by itself once that has shrunk. Otherwise raise the setting, or shorten the retention.",
			"the lower %s is not in force, because %s", limit.Setting, limit.Cause)
	}
	for _, issuer := range d.UnreachableIssuers() {
		r.Add(Problem, "Check its address and the network. The log has the cause. Commands that need a new key wait.", "the keys of the issuer %s cannot be fetched", issuer)
	}
	return r.Otherwise("ready")
}

// keys compares what a restart would read with what is in use.
func (d *Doctor) keys() []Finding {
	const restore = "Restore it from a backup before this instance stops."
	r := Report{Check: "keys"}
	masters, err := keyfile.ExistingMasters(d.Dir)
	switch {
	case err != nil:
		r.Add(Problem, restore, "%v", err)
	case !slices.ContainsFunc(masters, func(key []byte) bool { return keyring.IDOf(key) == d.Env.Ring.Current() }):
		r.Add(Problem, restore, "the master key in use, %s, is not among the stored ones any more", d.Env.Ring.Current())
	case len(masters) > 1:
		r.Add(Warning, "Finish it with `turnfold keys rotate`, unless other namespaces share the keys.", "there are %d master keys, as in a rotation that has not ended", len(masters))
	}
	inUse := map[string][]byte{"signing": d.Keys.Signing}
	if d.Embedded {
		inUse["store"] = d.Keys.Store
	}
	for name, key := range inUse {
		if stored, err := keyfile.Existing(d.Dir, name); err != nil {
			r.Add(Problem, restore, "%v", err)
		} else if !bytes.Equal(stored, key) {
			r.Add(Warning, "Unless that was meant, restore it before this instance stops.", "the %s key has changed since this instance started", name)
		}
	}
	for _, path := range keyfile.Exposed(d.Dir) {
		r.Add(Warning, "Run `chmod 600` on it.", "%s can be read by every user of the machine", path)
	}
	return r.Otherwise("a restart would find the keys that are in use")
}

func (d *Doctor) disk() []Finding {
	if !d.Embedded {
		return nil
	}
	r := Report{Check: "disk"}
	space, err := disk.Measure(d.Dir)
	if err != nil {
		r.Add(Note, "Watch its free space by other means.", "the disk cannot be measured: %v", err)
		return r.Findings
	}
	const advice = "Free some space, or shorten the retention."
	if err := space.Check(d.Dir, space.Reserve()); err != nil {
		r.Add(Problem, advice, "%v", err)
	} else if space.Free < 2*space.Reserve() || space.Free < space.Total/20 {
		r.Add(Warning, advice, "only %s of %s are free, and work stops at %s", mebibytes(space.Free), mebibytes(space.Total), mebibytes(space.Reserve()))
	}
	return r.Otherwise("%s of %s are free", mebibytes(space.Free), mebibytes(space.Total))
}

func (d *Doctor) clock(ctx context.Context) []Finding {
	r := Report{Check: "clock"}
	js, err := client.JetStream(d.Conn)
	if err != nil {
		return r.Failed(err)
	}
	asked := time.Now()
	inbox, err := js.Stream(ctx, d.Streams.Inbox.Name())
	if err != nil {
		return r.Failed(err)
	}
	return judgeClock(asked, time.Now(), inbox.CachedInfo().TimeStamp, inbox.CachedInfo().State.LastTime)
}

// judgeClock compares the broker's time with when it was asked for and answered, and with that of its last command.
func judgeClock(asked, answered, broker, lastCommand time.Time) []Finding {
	const advice = "Synchronize the clocks, for example with NTP. Tokens and timers depend on them."
	r := Report{Check: "clock"}
	for _, skew := range []struct {
		by   time.Duration
		what string
	}{
		{asked.Sub(broker), "the instance's clock is %s ahead of the broker's"},
		{broker.Sub(answered), "the instance's clock is %s behind the broker's"},
		{lastCommand.Sub(broker), "the broker's clock has gone back: its last command is %s in the future"},
	} {
		if skew.by > harmfulSkew {
			r.Add(Problem, advice, skew.what, skew.by.Round(time.Second))
		} else if skew.by > noticeableSkew {
			r.Add(Warning, advice, skew.what, skew.by.Round(time.Second/10))
		}
	}
	return r.Otherwise("within a second of the broker's")
}
