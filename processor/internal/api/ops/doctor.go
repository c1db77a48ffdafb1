package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/health"
)

const (
	examineShared   rpc.Verb[rpc.None, rpc.None, []health.Finding]   = "doctor-shared"
	examineInstance rpc.Verb[rpc.None, rpc.None, health.Examination] = "doctor-instance"
)

func (s *Service) examineShared(ctx context.Context, _ rpc.None, _ rpc.Answer[rpc.None]) ([]health.Finding, error) {
	return slices.Concat(s.Doctor.Shared(ctx), s.examinePartitions(ctx)), nil
}

func (s *Service) examineInstance(ctx context.Context, _ rpc.None, _ rpc.Answer[rpc.None]) (health.Examination, error) {
	return s.Doctor.Local(ctx), nil
}

func (s *Service) examinePartitions(ctx context.Context) []health.Finding {
	r := health.Report{Check: "partitions"}
	status, err := s.status(ctx, StatusRequest{}, rpc.Answer[rpc.None]{})
	if err != nil {
		return r.Failed(err)
	}
	var unowned []int
	var quarantined int
	var lag uint64
	for _, p := range status.Partitions {
		if p.Owner == "" {
			unowned = append(unowned, p.Partition)
		}
		if p.Quarantined != nil {
			quarantined += *p.Quarantined
		}
		lag += p.Lag
	}
	if unowned != nil {
		r.Add(health.Problem, "If that lasts beyond a handover of some seconds, see the instances' findings and logs.", "no instance runs the partitions %v", unowned)
	}
	if quarantined > 0 {
		r.Add(health.Problem, "The log names the cause. Repair them with `turnfold replay --rebuild`, or erase them.", "users are quarantined because their data cannot be read (%d)", quarantined)
	}
	return r.Otherwise("each has an owner; commands waiting: %d", lag)
}

// Diagnose examines the installation and each of its instances. It fails only if no instance answers.
func Diagnose(ctx context.Context, c rpc.Caller) ([]health.Finding, error) {
	c.Progress = nil
	instances, err := getInstances.Call(ctx, c, rpc.None{}, nil)
	if err != nil {
		return nil, err
	}
	findings, err := examineShared.Call(ctx, c, rpc.None{}, nil)
	if err != nil {
		return nil, err
	}
	if len(instances) == 0 { // the one that answers cannot write its lease
		instances = []string{""}
	}
	signingKeys, settings := map[string][]string{}, map[string][]string{}
	for _, c.Instance = range instances {
		own, err := examineInstance.Call(ctx, c, rpc.None{}, nil)
		if err != nil {
			own.Findings = []health.Finding{{Check: "instance", Level: health.Problem, Message: err.Error(),
				Advice: "See its log. All instances need the same keys and issuers."}}
		} else {
			signingKeys[own.SigningKey] = append(signingKeys[own.SigningKey], c.Instance)
			settings[own.Settings] = append(settings[own.Settings], c.Instance)
		}
		for _, f := range own.Findings {
			f.Instance = c.Instance
			findings = append(findings, f)
		}
	}
	r := health.Report{Check: "instances"}
	if len(signingKeys) > 1 {
		r.Add(health.Problem, "Give all the same signing key and restart them. Until then, a local token works for some users only.", "their signing keys differ: %s", groups(signingKeys))
	}
	if len(settings) > 1 {
		r.Add(health.Warning, "Unless a change is being rolled out, give all the same file and run `turnfold config reload`.", "their settings differ: %s", groups(settings))
	}
	return append(findings, r.Findings...), nil
}

func groups(byValue map[string][]string) string {
	var all []string
	for _, instances := range byValue {
		all = append(all, strings.Join(instances, ", "))
	}
	slices.Sort(all)
	return strings.Join(all, " against ")
}
