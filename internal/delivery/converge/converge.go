// Package converge brings a cluster to a set of manifests in stages, with as
// few requests as it can. It remembers what it has verified, learns from the
// tracker what has changed since, and so tells a change in the source from drift.
package converge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/depgraph"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/phrase"
)

const (
	parallelRequests = 8
	errorsToShow     = 5
)

// Request is one round of converging.
type Request struct {
	Objects []manifest.Object
	// Applier says where, as whom and how. Its labels and ReadOnly are set from this Request.
	Applier apply.Applier
	Owner   tracker.Owner
	Watches *watch.Subscriber
	// Secrets are masked in the server's errors.
	Secrets *redact.Set
	// SecretNames are names that hold a secret value. BeforeWrite gets such an
	// object only once the server has accepted its name.
	SecretNames *redact.Set

	Now time.Time
	// Interval is how often an object is verified if it cannot be watched, and
	// VerifyInterval how often all are, whatever the watches say.
	Interval, VerifyInterval time.Duration

	// SelfHeal undoes drift. Without it drift is reported.
	SelfHeal bool
	// RepairOnly leaves out objects whose manifest has changed.
	RepairOnly bool
	// Later, if set, does the same for the objects that it picks.
	Later func(manifest.Object) bool
	// AlreadyApplied says that Objects were once applied in full, so that a
	// difference in one that Memory does not know is drift.
	AlreadyApplied bool
	// WasApplied, if set, says the same of one object.
	WasApplied func(item apply.Item) bool
	// RunAgain, if set, says whether a Job with a TTL that is gone is created anew.
	RunAgain func(id manifest.ID) bool

	// Predecessor, if set, has Preview judge the objects that have no owner yet as they will be once
	// its fields are ours. Each of them gets a step, also if nothing in it changes.
	Predecessor *Predecessor

	// BeforeWrite gets all that may be written, and the new objects of the stage that is next. It must put them on record.
	BeforeWrite func(ctx context.Context, intended []apply.Item, created []manifest.ID) error
	// MayAdopt says whether an object may be taken from another owner of the same install, or returns a waiting error until it can tell.
	MayAdopt func(ctx context.Context, id manifest.ID, kind tracker.OwnerLabels, from types.NamespacedName) (bool, error)
	// MayRecreate says whether a live object may be deleted to be created again.
	MayRecreate func(ctx context.Context, id manifest.ID, uid types.UID) bool
	// OnObserved is told of each object that was read or written; obj is nil if it is absent.
	// Like the two above, it is called concurrently.
	OnObserved func(id manifest.ID, obj *unstructured.Unstructured)
}

// Memory is what one owner knows of its objects. The zero value knows nothing.
type Memory struct {
	target     *cluster.Target
	owner      tracker.Owner
	records    map[manifest.ID]*record
	nextVerify time.Time
	dryRuns    map[manifest.ID]dryRunResult
	// definedAt is when a CRD was last written.
	definedAt time.Time
}

// Invalidate has the next round verify every object with the server, and retry
// those that it had backed off from.
func (m *Memory) Invalidate() {
	m.dryRuns = nil
	for _, rec := range m.records {
		rec.verifiedAt, rec.backoff = time.Time{}, repairBackoff{}
	}
}

// Converge runs one round. After an error it writes no further change, but goes
// on repairing drift, unless the error is cluster.ErrUnreachable. The Report is
// valid either way.
func (m *Memory) Converge(ctx context.Context, request Request) (Report, error) {
	r := m.newRound(request)
	var stages [apply.StageCount][]*step
	for _, s := range r.steps {
		stage := apply.StageOf(s.Item.Manifest.GroupKind())
		stages[stage] = append(stages[stage], s)
	}
	if err := r.locate(ctx, r.steps); err != nil {
		return r.report, cmp.Or(r.outage.Err(), err)
	}
	for stage, steps := range stages {
		if err := r.runStage(ctx, apply.Stage(stage), steps); err != nil {
			return r.finish(), cmp.Or(r.outage.Err(), err)
		}
	}
	report := r.finish()
	if err := r.failure(); err != nil {
		return report, err
	}
	if !r.repairOnly {
		maps.DeleteFunc(m.records, func(id manifest.ID, _ *record) bool { return r.located[id] == nil })
	}
	return report, nil
}

func (m *Memory) newRound(request Request) *round {
	m.prepare(request)
	r := &round{Request: request, memory: m, repairOnly: request.RepairOnly}
	r.Applier.Labels = r.Applier.Target.Tracker.Labels().For(r.Owner)
	r.report.wakeBy(m.nextVerify)
	for _, obj := range request.Objects {
		later := request.Later != nil && request.Later(obj)
		r.steps = append(r.steps, &step{Outcome: Outcome{Item: apply.Item{Manifest: obj}, Verdict: Unapplied}, later: later})
	}
	return r
}

func (m *Memory) prepare(request Request) {
	target := request.Applier.Target
	switch {
	case m.target == nil || m.target.Host != target.Host:
		m.records, m.dryRuns = map[manifest.ID]*record{}, nil
	case m.target != target || m.owner != request.Owner:
		m.Invalidate()
	}
	m.target, m.owner = target, request.Owner
	if request.Now.Before(m.nextVerify) {
		return
	}
	// Webhooks, defaults and rights change without any event on our objects.
	for _, rec := range m.records {
		rec.verifiedAt = time.Time{}
	}
	m.nextVerify = request.Now.Add(request.VerifyInterval - rand.N(request.VerifyInterval/4+1))
}

// round is the state of one Converge call.
type round struct {
	Request
	memory     *Memory
	steps      []*step
	located    map[manifest.ID]*step
	repairOnly bool
	failures   []string
	outage     cluster.Outage
	report     Report
	// order is that of the children, once it is needed, and postponed are the steps that wait for their turn in it.
	order     *depgraph.Order
	postponed []*step
}

// step is one object's way through a round.
type step struct {
	Outcome
	// record is nil until the kind is known.
	record *record
	// repair is true if the manifest was applied before, so that a difference is drift.
	repair bool
	// later is true if a change of the manifest is not due yet.
	later bool
	// takenFrom is the owner that the object is being adopted from, if any.
	takenFrom types.NamespacedName
	// change is what remains to be written.
	change *apply.Change
	wakeAt time.Time
	err    error
}

// runStage dry-runs all of a stage before it writes any of it.
func (r *round) runStage(ctx context.Context, stage apply.Stage, steps []*step) error {
	if err := r.locateLate(ctx, steps); err != nil {
		return err
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return r.outage.Err() != nil || !r.needsCheck(ctx, s) })
	if err := r.inParallel(ctx, steps, r.examine); err != nil {
		return err
	}
	r.collect(steps)

	if stage == apply.StageWorkloads {
		steps = append(steps, r.postponed...)
	}
	if steps = slices.DeleteFunc(steps, r.hasNoWrite); stage == apply.StageConfiguration {
		steps = r.postpone(steps)
	}
	if len(steps) == 0 {
		return nil
	}
	var created []manifest.ID
	for _, s := range steps {
		if !s.repair && s.change.Action == apply.Create {
			created = append(created, s.Item.ID)
		}
	}
	if err := r.BeforeWrite(ctx, r.intended(), created); err != nil {
		return err
	}
	if err := r.writeInTurns(ctx, stage, steps); err != nil {
		return err
	}
	if slices.ContainsFunc(steps, func(s *step) bool { return s.Item.GroupKind() == apply.CRDKind }) {
		r.memory.definedAt = r.Now
	}
	return nil
}

// collect stops further changes after a failure, or if one has to wait.
func (r *round) collect(steps []*step) {
	for _, s := range steps {
		switch {
		case cluster.IsMissingEndpoint(s.err) && r.awaitsDefinition(s):
			s.err = nil
		case s.err != nil:
			r.fail(s, s.err)
		case s.Verdict == Waiting && !s.repair:
			r.wait(s)
		}
	}
}

func (r *round) fail(s *step, err error) {
	r.repairOnly = true
	r.report.Transient = cluster.IsTransient(err) && (r.report.Transient || len(r.failures) == 0)
	r.failures = append(r.failures, s.Item.Manifest.Describe()+": "+r.Secrets.Text(err.Error()))
}

func (r *round) failure() error {
	if len(r.failures) == 0 {
		return nil
	}
	return errors.New(phrase.List(r.failures, "\n", errorsToShow))
}

func (r *round) wait(s *step) {
	r.repairOnly = true
	r.report.WaitingFor = append(r.report.WaitingFor, s.Item.Manifest.String()+": "+s.Note)
}

func (r *round) intended() []apply.Item {
	items := make([]apply.Item, 0, len(r.steps))
	for _, s := range r.steps {
		if s.record == nil || s.Verdict == Conflict || (r.RepairOnly || s.later) && !s.repair {
			continue
		}
		accepted := s.change != nil || s.record.stamp.UID != ""
		if name := s.Item.String(); accepted || r.SecretNames.Text(name) == name {
			items = append(items, s.Item)
		}
	}
	return items
}

func (r *round) finish() Report {
	for _, s := range r.steps {
		if s.record != nil {
			stamp := s.record.stamp
			s.UID, s.Owner, s.Protected = stamp.UID, stamp.Owner, stamp.Directives.NoPrune || stamp.Directives.Ignore
			s.Version = stamp.Version
			s.Applied = s.record.applied == s.Item.Manifest.Hash()
			r.report.Outcomes = append(r.report.Outcomes, s.Outcome)
		}
		r.report.wakeBy(s.wakeAt)
	}
	return r.report
}

// inParallel fails only if the cluster cannot be reached, and then starts no further step.
func (r *round) inParallel(ctx context.Context, steps []*step, work func(context.Context, *step) error) error {
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, s := range steps {
		group.Go(func() error {
			if r.outage.Err() == nil {
				s.err = work(ctx, s)
				r.outage.Note(ctx, s.err)
			}
			return nil
		})
	}
	_ = group.Wait() // Errors are kept in the steps.
	return r.outage.Err()
}
