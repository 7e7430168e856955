// Package alert takes an Alert through its steps: gather Events and objects,
// ask package news for the next message, and have it sent.
package alert

import (
	"context"
	"errors"
	"slices"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest/suspension"
	"fairlead.dev/notification-controller/internal/news"
	"fairlead.dev/notification-controller/internal/provider"
	"fairlead.dev/notification-controller/internal/selection"
)

// saveCommitsEvery spares a write for each of many commit statuses. Setting one twice does no harm.
const saveCommitsEvery = 5 * time.Second

// Register has process reconcile Alerts. Deliveries end with ctx.
func Register(ctx context.Context, process *controller.Process, providers *provider.Directory, tenancy cluster.Tenancy) error {
	return lifecycle.Register(process.Host, &reconciler{
		observer: newObserver(process.Clients), lifetime: ctx, cache: process.Manager.GetClient(), providers: providers, tenancy: tenancy,
	})
}

type reconciler struct {
	observer
	lifetime  context.Context
	cache     client.Reader
	providers *provider.Directory
	tenancy   cluster.Tenancy
}

// state is what is remembered of one Alert between passes.
type state struct {
	courier
	ledger *news.Ledger
	// generation is that of filter, and setup that of the last pass's Provider.
	generation int64
	filter     news.Filter
	setup      provider.Setup
	// resumed is true from the end of a suspension until its Events have been passed over.
	resumed bool
	// progress and shown are what the status is to hold, since savedAt.
	progress *notificationv1.Progress
	shown    *notificationv1.Delivery
	savedAt  time.Time
}

type pass = lifecycle.Pass[*notificationv1.Alert, state]

// Reconcile implements lifecycle.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, p *pass) (lifecycle.Result, error) {
	r.recall(ctx, p)
	p.State.collect(p.State.ledger)
	to, step, err := r.next(ctx, p)
	if err != nil {
		show(p, true)
		return lifecycle.Result{}, err
	}
	busy := step != nil || p.State.underWay != nil
	show(p, !busy || !to.SetsCommitStatuses() || p.Now().Sub(p.State.savedAt) > saveCommitsEvery)
	if step != nil {
		// With the last message on record, a crash repeats at most the next.
		if err := p.Save(ctx); err != nil {
			return lifecycle.Result{}, err
		}
		step.Message.Summary, step.Message.Metadata = p.Object.Spec.Summary, p.Object.Spec.EventMetadata
		p.State.start(r.lifetime, p.Watches, to, step)
	}
	result := provider.Verdict(p, p.Object.Status.LastDelivery)
	if isSuspended(p, to) {
		result.Message += "; the Provider is suspended"
	}
	if to.SetsCommitStatuses() && slices.ContainsFunc(p.State.filter.Sources, func(s selection.Selector) bool { return !hasCommits(s) }) {
		result.Message += "; only the Kustomizations in spec.eventSources get commit statuses"
	}
	return result, nil
}

func hasCommits(source selection.Selector) bool { return source.Kind == news.CommitKind }

func isSuspended(p *pass, to *provider.Destination) bool {
	own := suspension.Read(to.Provider.Annotations, p.Now())
	p.WakeAt(own.Until)
	return own.Active || to.Provider.Spec.Suspend
}

// recall takes up the status after a restart, and notices the end of a suspension.
func (r *reconciler) recall(ctx context.Context, p *pass) {
	s, status := p.State, p.Object.Status
	// The driver lets go of all that is held while the Alert is suspended.
	type awake struct{}
	watch.Hold(p.Watches, awake{}, func() (awake, func()) {
		s.resumed = s.ledger != nil
		return awake{}, func() {}
	})
	if s.ledger != nil {
		return
	}
	s.ledger, s.progress, s.last, s.shown = news.NewLedger(status.Progress), status.Progress, status.LastDelivery, status.LastDelivery
	// The driver has taken the condition from the pass's own copy already.
	var stored notificationv1.Alert
	s.resumed = r.cache.Get(ctx, client.ObjectKeyFromObject(p.Object), &stored) == nil &&
		apimeta.IsStatusConditionTrue(stored.Status.Conditions, core.SuspendedCondition)
}

// show puts what is to be saved in the status, and first brings that up to date if fresh is true.
func show(p *pass, fresh bool) {
	s := p.State
	if fresh {
		if progress := s.ledger.Unsaved(); progress != nil {
			s.progress = progress
		}
		s.shown, s.savedAt = s.last, p.Now()
	}
	p.Object.Status.Progress, p.Object.Status.LastDelivery = s.progress, s.shown
}

func (r *reconciler) compileSpec(ctx context.Context, p *pass) error {
	// The limits on tenants can change while the spec does not.
	sources, err := selection.Parse(ctx, p.Watches, p.Object.Spec.EventSources, p.Object.Namespace, r.tenancy)
	if err != nil || p.State.generation == p.Object.Generation {
		return err
	}
	if p.State.filter, err = news.NewFilter(p.Object.Spec, sources); err != nil {
		return errclass.Terminal(core.InvalidSpecReason, err)
	}
	// What the old spec passed over must stay passed over after a restart.
	if p.State.generation != 0 {
		p.State.ledger.Touch()
	}
	p.State.generation = p.Object.Generation
	return nil
}

// next returns the step to take now, if any.
func (r *reconciler) next(ctx context.Context, p *pass) (*provider.Destination, *news.Step, error) {
	s := p.State
	if err := r.compileSpec(ctx, p); err != nil {
		return nil, nil, err
	}
	to, err := r.providers.Find(ctx, p.Watches, types.NamespacedName{Namespace: p.Object.Namespace, Name: p.Object.Spec.ProviderRef.Name})
	if err != nil {
		return nil, nil, err
	}
	situation, err := r.gather(ctx, p, to)
	if err != nil {
		return nil, nil, err
	}
	// A new setup counts once the attempt under way has ended, so that its failure does not hold the new one up.
	if p.Requested || s.setup != to.Setup && s.underWay == nil {
		s.setup = to.Setup
		s.hurry()
		s.ledger.ForgetRefusals()
	}
	if s.underWay != nil || isSuspended(p, to) {
		return to, nil, nil
	}
	s.ledger.Address(string(to.Provider.UID))
	for _, until := range []time.Time{s.retryAt, to.PausedUntil()} {
		if until.After(p.Now()) {
			p.WakeAt(until)
			return to, nil, nil
		}
	}
	defer func() { p.WakeAt(s.ledger.WakeAt()) }()
	if to.SetsCommitStatuses() {
		return to, s.ledger.NextCommitStatus(situation), nil
	}
	return to, s.ledger.NextMessage(situation, to.KeepsState()), nil
}

func (r *reconciler) gather(ctx context.Context, p *pass, to *provider.Destination) (news.Situation, error) {
	s := p.State
	situation := news.Situation{Now: p.Now(), Filter: s.filter, Objects: map[string]*news.Object{}}
	if err := r.readObjects(ctx, p.Watches, &situation); err != nil {
		return situation, err
	}
	if to.SetsCommitStatuses() {
		if !slices.ContainsFunc(s.filter.Sources, hasCommits) {
			return situation, errclass.Terminal(core.InvalidSpecReason, errors.New("commit statuses need a Kustomization in spec.eventSources"))
		}
		s.ledger.Follow(nil, nil, p.Now())
		return situation, r.readOrigins(ctx, p.Watches, &situation)
	}
	reached, err := r.readEvents(ctx, p.Watches, &situation)
	if err != nil {
		return situation, err
	}
	// A new Alert answers for the time since it was created, however late its first pass is.
	since := p.Now().Truncate(time.Second)
	if s.progress == nil {
		since = p.Object.CreationTimestamp.Time
	}
	s.ledger.Follow(reached, situation.Events, since)
	if s.resumed || isSuspended(p, to) {
		s.ledger.Skip(situation.Events)
		s.resumed = false
	}
	return situation, nil
}
